#include "crash/preload/threads.hpp"

#include <pthread.h>
#include <threads.h>

#include <cerrno>

#include "arch/host.hpp"
#include "crash/preload/masks.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/sandbox.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"

namespace unspool::preload {

/// Since glibc 2.32.
[[gnu::weak, gnu::visibility("default")]] int get_mask(const pthread_attr_t*,
                                                       sigset_t*) asm("pthread_attr_getsigmask_np");

namespace {

using crash::AlternateStack;

/// A smaller one is kept from the kernel. A handler there would leave no room for a signal of ours.
constexpr size_t least_real_stack = size_t{32} << 10;

bool sets_mask(const pthread_attr_t* attributes) {
  sigset_t mask;
  return attributes != nullptr && &get_mask != nullptr && get_mask(attributes, &mask) == 0;
}

bool is_on_small_stack(const ThreadState& state) {
  return range_of(state.small_stack).contains(to_address(__builtin_frame_address(0)));
}

/// False if a sandbox forbids that.
bool enable_stack(AlternateStack& stack) {
  crash::keep_until_thread_ends(stack);
  const stack_t ours = stack.for_kernel();
  bool is_enabled = false;
  while_filters_stay([&] {
    stack_t former{};
    is_enabled = sys::direct_call(SYS_sigaltstack, &ours, &former) == 0;
    // A sanitizer's wrapper may have run before ours.
    if (is_enabled && former.ss_size != 0) sys::direct_call(SYS_sigaltstack, &former, nullptr);
  });
  return is_enabled;
}

void set_up_thread(const InheritedState& inherited, AlternateStack* stack) {
  ThreadState& state = create_own_state();
  static_cast<InheritedState&>(state) = inherited;
  state.stack = stack;
  hide_blocked_faults();
  start_thread_timer(stack != nullptr && enable_stack(*stack));
}

/// Travels in the stack's note, because a thread that calls `free` is given a heap of its own.
template <class Value>
struct Start {
  Value (*function)(void*);
  void* argument;
  InheritedState inherited;

  static Value run(void* data) {
    auto* stack = static_cast<AlternateStack*>(data);
    const Start& start = *std::launder(reinterpret_cast<Start*>(stack->note));
    set_up_thread(start.inherited, stack);
    return start.function(start.argument);
  }

  /// `create` takes a function and its argument, and returns 0 on success.
  int launch(bool has_own_mask, auto create) {
    static_assert(sizeof(Start) <= sizeof(AlternateStack::note));
    start();
    AlternateStack* stack = crash::take_alternate_stack();
    if (stack == nullptr) return after_new_thread(create(function, argument));
    const ThreadState* state = own_state();
    inherited =
        state != nullptr ? InheritedState(*state) : InheritedState{.filters = every_known_filter()};
    if (has_own_mask) inherited.masks = {};
    new (stack->note) Start(*this);
    const int error = create(run, stack);
    if (error != 0) crash::give_back(*stack);
    return after_new_thread(error);
  }
};

}  // namespace

void adopt_this_thread() {
  if (own_state() != nullptr) return;
  set_up_thread({.filters = every_known_filter()}, crash::take_alternate_stack());
}

UNSPOOL_WRAPPER(int, pthread_create,
                (pthread_t * thread, const pthread_attr_t* attributes, void* (*function)(void*),
                 void* argument)) {
  return Start<void*>{function, argument}.launch(
      sets_mask(attributes), [&](auto first, void* data) {
        return next_pthread_create.get()(thread, attributes, first, data);
      });
}

UNSPOOL_WRAPPER(int, thrd_create, (thrd_t * thread, thrd_start_t function, void* argument)) {
  static_assert(thrd_success == 0);
  return Start<int>{function, argument}.launch(
      false, [&](auto first, void* data) { return next_thrd_create.get()(thread, first, data); });
}

UNSPOOL_WRAPPER(int, sigaltstack, (const stack_t* wanted, stack_t* former)) {
  start();
  ThreadState* state = own_state();
  if (state == nullptr || state->stack == nullptr) return next_sigaltstack.get()(wanted, former);

  stack_t small = state->small_stack;
  const bool is_on_small = is_on_small_stack(*state);
  if (wanted != nullptr && is_on_small) return errno = EPERM, -1;
  const size_t least_accepted = arch::host.has_link_register() ? 5120 : 2048;
  // A sample comes when the program expects no signal, and may be using its own for something else.
  const bool is_small = wanted != nullptr && wanted->ss_flags == 0 &&
                        wanted->ss_size >= least_accepted && !is_under_valgrind() &&
                        (wanted->ss_size < least_real_stack ||
                         (is_sampling && range_of(*wanted) != state->stack->range));
  const bool keeps_ours = is_small || (wanted != nullptr && wanted->ss_flags == SS_DISABLE);
  const stack_t ours = state->stack->for_kernel();
  stack_t kernels{};
  if (next_sigaltstack.get()(keeps_ours ? &ours : wanted, &kernels) != 0) return -1;

  // Asked only where it matters, since a sandbox that we cannot see may forbid that.
  const bool is_parents = wanted != nullptr && small.ss_size != 0 && is_state_borrowed();
  if (wanted != nullptr && !is_parents) {
    state->small_stack = is_small ? *wanted : stack_t{};
    state->is_stack_lent = !keeps_ours && wanted->ss_sp == ours.ss_sp;
  }
  if (small.ss_size == 0) small.ss_flags = SS_DISABLE;
  if (is_on_small) small.ss_flags = SS_ONSTACK;
  if (former != nullptr) *former = kernels.ss_sp == ours.ss_sp ? small : kernels;
  return 0;
}

UNSPOOL_NEXT(void(void*, int), siglongjmp)

/// It refuses to jump to a lower address, unless the kernel says that this is an alternate stack.
UNSPOOL_WRAPPER(void, __longjmp_chk, (void* place, int value)) {
  const ThreadState* state = own_state();
  const bool is_unchecked =
      next___longjmp_chk.get() == nullptr || (state != nullptr && is_on_small_stack(*state));
  (is_unchecked ? next_siglongjmp.get() : next___longjmp_chk.get())(place, value);
}

int exchange_stack(const stack_t* wanted, stack_t* former) {
  return wrap_sigaltstack(wanted, former);
}

}  // namespace unspool::preload
