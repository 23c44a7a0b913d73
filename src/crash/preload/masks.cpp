#include "crash/preload/masks.hpp"

#include <ucontext.h>

#include "arch/signal_frame.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"

namespace unspool::preload {
namespace {

using crash::needed_set;
using crash::pretended;
using crash::second_marker;
using crash::set_of;

std::atomic<SignalSet> handled;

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
  const SignalSet given = signals == nullptr ? 0 : load<SignalSet>(signals) & ~second_marker;
  if (state == nullptr || (signals != nullptr && !is_valid) ||
      ((given & pretended()) == 0 && state->masks.empty())) {
    return next(how, signals, former);
  }
  const auto changed = [&](SignalSet mask) {
    if (how == SIG_SETMASK && signals != nullptr) return given;
    return how == SIG_UNBLOCK ? mask & ~given : mask | given;
  };

  SignalSet kernel = 0;
  const bool is_plain = (given & pretended()) == 0;
  // Otherwise the new mask must be noted before it lets a pending signal in.
  if (const int result =
          call(next, how, is_plain && signals != nullptr ? &given : nullptr, kernel)) {
    return result;
  }
  const SignalSet before = program_mask(kernel);
  state->masks.add(kernel, before);
  if (is_plain) {
    state->masks.add(changed(kernel), changed(before));
  } else {
    // One that is blocked in earnest may be pending.
    const SignalSet after = kernel_mask(changed(before), kernel);
    if (const int result = call(next, SIG_SETMASK, &after, kernel)) return result;
  }
  if (former != nullptr) std::memcpy(former, &before, sizeof before);
  return 0;
}

}  // namespace

void note_handled(int signal) { handled |= set_of(signal); }

SignalSet program_mask(SignalSet kernel) {
  ThreadState* state = (kernel & marker) == 0 ? nullptr : own_state();
  return state == nullptr ? kernel : state->masks.program_mask(kernel, handled);
}

SignalSet kernel_mask(SignalSet wanted, SignalSet unhidden, MaskLife life) {
  ThreadState* state = own_state();
  return with_samples_let_in(
      state == nullptr ? wanted : state->masks.choose_kernel_mask(wanted, unhidden, life, handled));
}

SignalSet interrupted_mask(int signal, const void* context) {
  const SignalSet kernel = crash::mask_in(context);
  const SignalSet mask = program_mask(kernel);
  ThreadState* state = own_state();
  if (state == nullptr) return mask;
  state->masks.add(kernel, mask);
  // The context has the mask that comes back when the wait is over.
  constexpr uint64_t deepest_call = 1024;
  const Wait* wait = state->wait;
  const bool has_ended_wait =
      wait != nullptr && to_address(wait) - arch::interrupted_sp(context) < deepest_call &&
      wait->seal == ~to_address(wait) && (wait->mask & set_of(signal)) == 0 &&
      ((mask & set_of(signal)) != 0 || arch::has_interrupted_call(context));
  if (has_ended_wait) state->wait = nullptr;
  return has_ended_wait ? wait->mask : mask;
}

void hide_blocked_faults() {
  const SignalSet kernel = crash::block(0);
  if ((kernel & needed_set()) != 0) crash::set_signal_mask(kernel_mask(program_mask(kernel)));
}

bool block_hidden_faults() {
  ThreadState* state = own_state();
  if (state == nullptr || state->masks.empty()) return false;
  const SignalSet kernel = crash::block(0);
  const SignalSet wanted = program_mask(kernel);
  if (wanted != kernel) crash::set_signal_mask(wanted);
  return wanted != kernel;
}

UNSPOOL_WRAPPER(int, pthread_sigmask, (int how, const sigset_t* signals, sigset_t* former)) {
  return exchange_mask(next_pthread_sigmask.get(), how, signals, former);
}

UNSPOOL_WRAPPER(int, sigprocmask, (int how, const sigset_t* signals, sigset_t* former)) {
  return exchange_mask(next_sigprocmask.get(), how, signals, former);
}

// The old functions go past the two above.
#define UNSPOOL_MASK_WRAPPER(name)                  \
  UNSPOOL_WRAPPER(int, name, (int argument)) {      \
    UNSPOOL_REQUIRE(name);                          \
    block_hidden_faults();                          \
    const int result = next_##name.get()(argument); \
    hide_blocked_faults();                          \
    return result;                                  \
  }

UNSPOOL_MASK_WRAPPER(sighold)
UNSPOOL_MASK_WRAPPER(sigrelse)
UNSPOOL_MASK_WRAPPER(sigblock)
UNSPOOL_MASK_WRAPPER(sigsetmask)
UNSPOOL_MASK_WRAPPER(siggetmask)

namespace {

/// Makes a mask that the program has written into a context what `getcontext` would have saved.
[[gnu::noinline]] void hide_faults_in(ucontext_t& context) {
  crash::set_mask_in(&context, kernel_mask(crash::mask_in(&context)));
}

void prepare_switch(ucontext_t* context) {
  if (context != nullptr && (crash::mask_in(context) & needed_set()) != 0) hide_faults_in(*context);
}

}  // namespace

UNSPOOL_WRAPPER(int, setcontext, (ucontext_t * to)) {
  UNSPOOL_REQUIRE(setcontext);
  prepare_switch(to);
  return next_setcontext.get()(to);
}

UNSPOOL_WRAPPER(int, swapcontext, (ucontext_t * from, ucontext_t* to)) {
  UNSPOOL_REQUIRE(swapcontext);
  prepare_switch(to);
  return next_swapcontext.get()(from, to);
}

}  // namespace unspool::preload
