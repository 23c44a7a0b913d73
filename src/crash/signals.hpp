#pragma once

#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/function_ref.hpp"
#include "crash/clock.hpp"
#include "report/waits/wait.hpp"

// Signals as the kernel has them, past the C library and anything that interposes on it.
// Everything here is thread-safe and signal-safe, and needs no thread-local storage.

namespace unspool::crash {

inline constexpr int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

/// The signal that we send to our own threads; see `Listener`. glibc and musl both reserve it, so
/// that `sigfillset` leaves it out: a thread that "blocks everything" still gets it, and `sigwait`
/// and `signalfd` never take it.
inline constexpr int private_signal = report::roll_call_signal;

using Handler = void (*)(int, siginfo_t*, void*);
/// A bit for each signal, as in the kernel's masks.
using SignalSet = uint64_t;

constexpr SignalSet set_of(int signal) { return SignalSet{1} << (signal - 1); }
inline constexpr SignalSet every_signal = ~SignalSet{0};
inline constexpr SignalSet fatal_set = [] {
  SignalSet set = 0;
  for (const int signal : fatal_signals) set |= set_of(signal);
  return set;
}();

/// The signals of faults. If one of these is blocked when an instruction raises it, the kernel runs
/// no handler.
inline constexpr SignalSet fault_set = fatal_set & ~set_of(SIGABRT);

/// The signals that must not be blocked if their crash is to be reported: those, and SIGABRT where
/// `abort` resets it before unblocking it, as in musl and since glibc 2.41.
SignalSet needed_set();

constexpr bool is_fatal(int signal) {
  return signal > 0 && signal <= 64 && (set_of(signal) & fatal_set) != 0;
}

/// The kernel's `struct sigaction`. Zero is the default action.
struct Action {
  Handler handler = nullptr;
  uint64_t flags = 0;
  void (*restorer)() = nullptr;
  SignalSet mask = 0;

  /// False for SIG_DFL and SIG_IGN.
  bool has_handler() const { return reinterpret_cast<uintptr_t>(handler) > 1; }
};

Action action_of(int signal);
/// Installs the action; false if a sandbox forbids that.
bool set_action(int signal, const Action& action);

/// The code of the handlers through which libunspool-crash.so relays the program's signals. It is
/// empty in any other library.
inline constinit AddressRange relay_handlers;

/// Whether our wrappers see what the program asks of the C library.
inline bool is_preloaded() { return !relay_handlers.empty(); }

/// The opposite of `process::is_readable`, which needs thread-local storage. False if a sandbox
/// forbids asking.
bool is_unmapped(Address address);

/// Whether a stack that is not in use below `sp` goes on for this many bytes.
bool is_writable_below(Address sp, uint64_t depth);

/// Whether the program looks like Go's, whose stacks have no room for a signal's frame.
bool keeps_signals_off_its_stacks();

/// Whether `kill`, `raise` or the like sent the signal, and not an instruction.
constexpr bool was_sent(const siginfo_t& info) { return info.si_code <= 0; }

/// Whether the kernel has dropped the signal's details, as it does with one that a thread raises
/// when its queue has no room.
bool has_lost_details(const siginfo_t& info);

/// Whether the process has sent itself the signal.
bool is_from_this_process(const siginfo_t& info);

/// Whether the signal was sent to one thread, and not to any.
inline bool is_for_one_thread(const siginfo_t& info) {
  return info.si_code == SI_TKILL || has_lost_details(info);
}

/// Runs `work` for a handler that has every signal blocked. If that is near the end of a small
/// alternate stack, it goes on below the interrupted code.
void run_with_room(const void* context, FunctionRef<void()> work);

/// An action for `handler`, with every signal blocked, on the alternate stack. It has no handler
/// if there is no way to return from one, which is so until the C library has installed any.
Action make_action(Handler handler);

/// Whether the sandboxes that we know of let this thread make that system call. Signal-safe.
bool may_call(long number);

/// False in a sandbox that forbids the system call with which a handler ends.
bool may_return_from_handler();

/// The mask that comes back with a `ucontext_t`.
inline SignalSet mask_in(const void* context) {
  return load<SignalSet>(&static_cast<const ucontext_t*>(context)->uc_sigmask);
}
inline void set_mask_in(void* context, SignalSet mask) {
  std::memcpy(&static_cast<ucontext_t*>(context)->uc_sigmask, &mask, sizeof mask);
}

/// Returns the former mask.
SignalSet set_signal_mask(SignalSet mask);

/// Change the calling thread's mask, and return the former one.
SignalSet block(SignalSet signals);
SignalSet unblock(SignalSet signals);

/// Those that are blocked and waiting for the calling thread.
SignalSet pending_signals();

/// What to keep blocked after a report, in a process that is about to end: by `last_signal`, unless
/// that is 0. Any other signal that has come meanwhile would not have come at all.
inline SignalSet late_signals(int last_signal) {
  return pending_signals() & ~(last_signal == 0 ? 0 : set_of(last_signal));
}

/// Whether any of these was waiting for the calling thread, which must have them blocked.
bool discard_pending(SignalSet signals);

/// Sets the calling thread's mask for as long as it lives.
class ScopedSignalMask {
 public:
  explicit ScopedSignalMask(SignalSet mask) : former_(set_signal_mask(mask)) {}
  ScopedSignalMask(const ScopedSignalMask&) = delete;
  ScopedSignalMask& operator=(const ScopedSignalMask&) = delete;
  ~ScopedSignalMask() { set_signal_mask(former_); }

 private:
  SignalSet former_;
};

/// What `this_process_id` says in a sandbox that forbids asking.
inline constinit std::atomic<int> noted_process_id{0};

int this_process_id();
int this_thread_id();
/// The ID that the C library has noted, which in a vfork child is the parent's. It makes no system
/// call, but does read thread-local storage.
int noted_thread_id();
/// False for a thread that has ended, and for the parent's threads after a fork.
bool is_thread_of_this_process(int thread);

/// Stores the calling thread's ID, unless `holder` has that of a live thread of this process.
bool try_to_claim(std::atomic<int>& holder);

/// Sends the signal to the calling thread once more, with the same details.
void send_again(const siginfo_t& info);

/// The same for any thread that will take it. Only the first thread can keep the sender's name on
/// it.
void send_to_process_again(const siginfo_t& info);

/// Has a clock send the calling thread a signal with this value. Returns the kernel's timer, or -1.
int start_timer(clockid_t clock, const itimerspec& times, int signal, const void* value);

/// The same at each interval of real time.
inline int send_every(Milliseconds interval, int signal, const void* value = nullptr) {
  return start_timer(CLOCK_MONOTONIC, {to_timespec(interval), to_timespec(interval)}, signal,
                     value);
}

/// One use of `private_signal`. Each such signal carries the address of its listener as its value,
/// and those that are not for a listener go on to the C library.
struct Listener {
  void (*receive)(const siginfo_t& info, void* context);
};

/// Starts delivery to a listener, which must live for ever; false if that is impossible.
bool listen(const Listener& listener, bool on_alternate_stack = true);

/// Whether `listen` has found a handler of the C library's, which is then not installed again.
bool has_met_library_handler();

/// Stands in for the system call that changes the signal's action, for a program that makes it
/// past the C library. Either pointer may be null. The listeners still come first.
void exchange_private_action(const Action* action, Action* former);

/// Has a thread run the listener, and returns the kernel's answer. The signal does not outlive an
/// `exec`.
long notify(int thread, const Listener& listener);

/// Notifies any one thread that does not block the signal, in a way that needs no room in the
/// kernel's queue. Only one listener may ever be reached like this.
bool notify_any(const Listener& listener);

}  // namespace unspool::crash
