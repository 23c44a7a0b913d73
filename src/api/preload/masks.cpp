#include "api/preload/masks.hpp"

#include <poll.h>
#include <sys/select.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "api/preload/thread_state.hpp"
#include "api/preload/wrapper.hpp"

namespace unspool::preload {
namespace {

using crash::fault_set;
using crash::set_of;

/// The signals in which the two masks may differ.
constexpr SignalSet pretended = fault_set | marker;

std::atomic<SignalSet> handled;

/// A note is one word, so that a signal never finds half of one. It has the program's choice for
/// the pretended signals, and in its other bits this hash of the kernel's mask.
uint64_t key_of(SignalSet kernel) {
  // The kernel, the C library or an emulator drops these from a mask.
  constexpr SignalSet dropped = set_of(SIGKILL) | set_of(SIGSTOP) | set_of(32) | set_of(33) |
                                set_of(34) | set_of(63) | set_of(64);
  const uint64_t mixed = (kernel & ~dropped) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 29) & ~pretended;
}

uint64_t* find_note(MaskNotes& notes, SignalSet kernel) {
  return std::ranges::find(notes, key_of(kernel), [](uint64_t note) { return note & ~pretended; });
}

void add_note(MaskNotes& notes, SignalSet kernel, SignalSet wanted) {
  if ((kernel & marker) == 0) return;
  uint64_t* place = std::min(find_note(notes, kernel), &notes.back());
  for (; place != notes.data(); --place) *static_cast<volatile uint64_t*>(place) = place[-1];
  notes.front() = key_of(kernel) | (wanted & pretended);
}

using MaskFunction = int(int, const sigset_t*, sigset_t*);

int call(MaskFunction* next, int how, const SignalSet* signals, SignalSet& former) {
  sigset_t given{};
  sigset_t answer{};
  if (signals != nullptr) std::memcpy(&given, signals, sizeof *signals);
  const int result = next(how, signals == nullptr ? nullptr : &given, &answer);
  former = load<SignalSet>(&answer);
  return result;
}

/// Returns what `next` does, which is 0 on success.
int exchange_mask(MaskFunction* next, int how, const sigset_t* signals, sigset_t* former) {
  ThreadState* state = own_state();
  const bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
  const SignalSet given = signals == nullptr ? 0 : load<SignalSet>(signals);
  if (state == nullptr || (signals != nullptr && !is_valid) ||
      ((given & pretended) == 0 && state->masks.front() == 0)) {
    return next(how, signals, former);
  }
  const auto changed = [&](SignalSet mask) {
    if (how == SIG_SETMASK && signals != nullptr) return given;
    return how == SIG_UNBLOCK ? mask & ~given : mask | given;
  };

  SignalSet kernel = 0;
  const bool is_plain = (given & pretended) == 0;
  // Otherwise the new mask must be noted before it lets a pending signal in.
  if (const int result =
          call(next, how, is_plain && signals != nullptr ? &given : nullptr, kernel)) {
    return result;
  }
  const SignalSet before = program_mask(kernel);
  add_note(state->masks, kernel, before);
  if (is_plain) {
    add_note(state->masks, changed(kernel), changed(before));
  } else {
    // One that is blocked in earnest may be pending.
    const SignalSet after = kernel_mask(changed(before), kernel);
    if (const int result = call(next, SIG_SETMASK, &after, kernel)) return result;
  }
  if (former != nullptr) std::memcpy(former, &before, sizeof before);
  return 0;
}

/// For a call that sets a mask while it waits, which the handler that ends the wait inherits.
[[gnu::noinline]] int wait_with(const sigset_t& mask, FunctionRef<int(const sigset_t*)> wait) {
  ThreadState* state = own_state();
  if (state == nullptr) return wait(&mask);
  const auto wanted = load<SignalSet>(&mask);
  sigset_t hiding = mask;
  // A mask that does not have the marker already names its signals one by one.
  if ((wanted & marker) != 0) {
    SignalSet pending = 0;
    sys::direct_call(SYS_rt_sigpending, &pending, sizeof pending);
    const SignalSet kernel = wanted & ~(fault_set & ~pending);
    std::memcpy(&hiding, &kernel, sizeof kernel);
  }
  state->waiting_mask = wanted;
  state->is_waiting = true;
  const int result = wait(&hiding);
  state->is_waiting = false;
  return result;
}

}  // namespace

void note_handled(int signal) { handled |= set_of(signal); }

SignalSet program_mask(SignalSet kernel) {
  ThreadState* state = (kernel & marker) == 0 ? nullptr : own_state();
  if (state == nullptr) return kernel;
  const uint64_t* note = find_note(state->masks, kernel);
  return note == state->masks.end() ? kernel : (kernel & ~pretended) | (*note & pretended);
}

SignalSet kernel_mask(SignalSet wanted, SignalSet unhidden) {
  ThreadState* state = own_state();
  if (state == nullptr) return wanted;
  const auto choose = [&] { return with_faults_hidden(wanted & ~unhidden) | (wanted & unhidden); };
  // If this kernel mask has stood for less, the program may jump back to that meaning unseen. We
  // would then kill it for a fault that it handles.
  if (const uint64_t* note = find_note(state->masks, choose()); note != state->masks.end()) {
    unhidden |= fault_set & handled & ~*note;
  }
  add_note(state->masks, choose(), wanted);
  return choose();
}

SignalSet interrupted_mask(int signal, const void* context) {
  const auto kernel = load<SignalSet>(&static_cast<const ucontext_t*>(context)->uc_sigmask);
  const SignalSet mask = program_mask(kernel);
  ThreadState* state = own_state();
  if (state == nullptr) return mask;
  add_note(state->masks, kernel, mask);
  // The context has the mask that comes back when the wait is over.
  const bool has_ended_wait =
      state->is_waiting && (mask & ~state->waiting_mask & set_of(signal)) != 0;
  if (has_ended_wait) state->is_waiting = false;
  return has_ended_wait ? state->waiting_mask : mask;
}

void hide_blocked_faults() {
  const SignalSet kernel = crash::block(0);
  if ((kernel & fault_set) != 0) crash::set_signal_mask(kernel_mask(program_mask(kernel)));
}

bool block_hidden_faults() {
  ThreadState* state = own_state();
  if (state == nullptr || state->masks.front() == 0) return false;
  const SignalSet kernel = crash::block(0);
  const SignalSet wanted = program_mask(kernel);
  if (wanted != kernel) crash::set_signal_mask(wanted);
  return wanted != kernel;
}

UNSPOOL_WRAPPER(int, pthread_sigmask, (int how, const sigset_t* signals, sigset_t* former)) {
  return exchange_mask(next_pthread_sigmask.get(), how, signals, former);
}
UNSPOOL_FIND_EARLY(pthread_sigmask)

UNSPOOL_WRAPPER(int, sigprocmask, (int how, const sigset_t* signals, sigset_t* former)) {
  return exchange_mask(next_sigprocmask.get(), how, signals, former);
}
UNSPOOL_FIND_EARLY(sigprocmask)

UNSPOOL_WRAPPER(int, sigrelse, (int signal)) {
  const bool has_hidden = block_hidden_faults();
  const int result = next_sigrelse.get()(signal);
  if (has_hidden) hide_blocked_faults();
  return result;
}
UNSPOOL_FIND_EARLY(sigrelse)

UNSPOOL_WRAPPER(int, sigsuspend, (const sigset_t* mask)) {
  return mask == nullptr ? next_sigsuspend.get()(mask) : wait_with(*mask, next_sigsuspend.get());
}
UNSPOOL_FIND_EARLY(sigsuspend)

namespace {

/// Out of line, so that a call with no mask stays a tail call.
template <class... Args>
[[gnu::noinline]] int wait_with_last(const sigset_t& mask, auto* wait, Args... args) {
  return wait_with(mask, [&](const sigset_t* hiding) { return wait(args..., hiding); });
}

}  // namespace

UNSPOOL_WRAPPER(int, ppoll,
                (pollfd * files, nfds_t count, const timespec* limit, const sigset_t* mask)) {
  if (mask == nullptr) return next_ppoll.get()(files, count, limit, mask);
  return wait_with_last(*mask, next_ppoll.get(), files, count, limit);
}
UNSPOOL_FIND_EARLY(ppoll)

UNSPOOL_WRAPPER(int, pselect,
                (int count, fd_set* reads, fd_set* writes, fd_set* errors, const timespec* limit,
                 const sigset_t* mask)) {
  if (mask == nullptr) return next_pselect.get()(count, reads, writes, errors, limit, mask);
  return wait_with_last(*mask, next_pselect.get(), count, reads, writes, errors, limit);
}
UNSPOOL_FIND_EARLY(pselect)

UNSPOOL_WRAPPER(int, epoll_pwait,
                (int set, void* events, int count, int limit, const sigset_t* mask)) {
  if (mask == nullptr) return next_epoll_pwait.get()(set, events, count, limit, mask);
  return wait_with_last(*mask, next_epoll_pwait.get(), set, events, count, limit);
}
UNSPOOL_FIND_EARLY(epoll_pwait)

}  // namespace unspool::preload
