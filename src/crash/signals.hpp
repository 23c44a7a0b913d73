#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>

#include "crash/clock.hpp"

// Signals as the kernel has them, past the C library and anything that interposes on it.
// Everything here is thread-safe and signal-safe.

namespace unspool::crash {

inline constexpr int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

/// If one of these is blocked when an instruction raises it, the kernel runs no handler.
inline constexpr int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};

/// glibc and musl both reserve this signal, so that `sigfillset` leaves it out: a thread that
/// "blocks everything" still gets it, and `sigwait` and `signalfd` never take it.
inline constexpr int private_signal = 33;

using Handler = void (*)(int, siginfo_t*, void*);
using SignalSet = uint64_t;

constexpr SignalSet set_of(int signal) { return SignalSet{1} << (signal - 1); }
inline constexpr SignalSet every_signal = ~SignalSet{0};
inline constexpr SignalSet fatal_set = [] {
  SignalSet set = 0;
  for (const int signal : fatal_signals) set |= set_of(signal);
  return set;
}();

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
void set_action(int signal, const Action& action);

/// An action for `handler`, with every signal blocked, on the alternate stack. It has no handler
/// if there is no way to return from one, which is so until the C library has installed any.
Action make_action(Handler handler);

/// Returns the former mask.
SignalSet set_signal_mask(SignalSet mask);

/// Unblocks `fault_signals` in the calling thread.
void unblock_faults();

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

int this_process_id();
int this_thread_id();
/// False for a thread that has ended, and for the parent's threads after a fork.
bool is_thread_of_this_process(int thread);

/// Stores the calling thread's ID, unless `holder` has that of a live thread of this process.
bool try_to_claim(std::atomic<int>& holder);

/// Sends the signal to the calling thread once more, with the same details.
void send_again(const siginfo_t& info);

/// Sends the calling thread a signal with this value at each interval. Returns the kernel's timer,
/// or -1.
int send_every(Milliseconds interval, int signal, const void* value = nullptr);

/// One use of `private_signal`. Each such signal carries the address of its listener as its value,
/// and those that are not for a listener go on to the C library.
struct Listener {
  void (*receive)(void* context);
};

/// Starts delivery to a listener, which must live for ever; false if that is impossible. For one
/// thread at a time.
bool listen(const Listener& listener);
bool notify(int thread, const Listener& listener);

}  // namespace unspool::crash
