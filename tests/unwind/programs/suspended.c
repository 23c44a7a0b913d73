/* Walks fibers that are suspended, and compares with what they have captured of themselves. */
#define _GNU_SOURCE
#include <unspool/unwinder.h>

#include "fiber.h"
#include "frame_kinds.h"
#include "system_calls.h"

enum { stack_size = 32 * granule };
static struct fiber fiber;
static struct trace own, seen;
static uintptr_t last_return;

static void walk_fiber(void) {
  seen.count =
      unspool_capture_fiber_context(&fiber.context, seen.addresses, max_frames, &seen.walk);
}

/* The first addresses differ, being those of two calls in one function. */
static void check_like_own(void) {
  CHECK(seen.count == own.count && seen.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  CHECK(seen.walk.first_kind == UNSPOOL_RETURN_ADDRESS && seen.walk.guessed == 0);
  CHECK(memcmp(seen.addresses + 1, own.addresses + 1, (own.count - 1) * sizeof(uintptr_t)) == 0);
}

static int is_named(const unspool_frame* frame, void* name) {
  return strcmp(frame->function, name) == 0;
}

static void suspend(const struct shadow_stack* shadow) {
  (void)shadow;
  CAPTURE(&own);
  swapcontext(&fiber.context, &fiber.resumer);
  NO_TAIL_CALL();
}

static void run_kinds(void* unused) {
  (void)unused;
  kinds_run(suspend);
  NO_TAIL_CALL();
}

static char* start(void (*run)(void*)) {
  char* stack = map_stack(stack_size);
  make_fiber(&fiber, stack, stack_size, run, NULL);
  return stack;
}

static void from_context(char** arguments) {
  (void)arguments;
  start(run_kinds);
  walk_fiber();
  CHECK(seen.count == 2 && seen.addresses[0] == (uintptr_t)run_kinds);
  CHECK(seen.walk.first_kind == UNSPOOL_EXACT_ADDRESS &&
        seen.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  resume_fiber(&fiber);
  for (int round = 0; round < warm_rounds; ++round) {
    walk_fiber();
    check_like_own();
  }
  CHECK(unspool_symbolize(seen.addresses[0], seen.walk.first_kind, is_named, "suspend"));
  CHECK(unspool_capture_fiber_context(&fiber.context, seen.addresses, 2, &seen.walk) == 2);
  CHECK(seen.walk.stop == UNSPOOL_STOP_BUFFER_FULL);
}

static unspool_registers saved;

/* Saves only what a runtime's own switch would. */
__attribute__((noinline, noreturn)) static void leave_for_good(void) {
  last_return = RETURN_ADDRESS();
  saved = (unspool_registers){last_return, (uintptr_t)__builtin_dwarf_cfa(),
                              *(uintptr_t*)__builtin_frame_address(0)};
  setcontext(&fiber.resumer);
  abort();
}

/* Its return address is past its end, where an interrupted instruction would have other rules. */
static void ends_in_switch(const struct shadow_stack* shadow) {
  (void)shadow;
  CAPTURE(&own);
  leave_for_good();
}

static void run_to_switch(void* unused) {
  (void)unused;
  kinds_run(ends_in_switch);
  NO_TAIL_CALL();
}

static void walk_saved(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  seen.count = unspool_capture_fiber(&saved, seen.addresses, max_frames, &seen.walk);
}

static void from_registers_in_handler(char** arguments) {
  (void)arguments;
  char* stack = start(run_to_switch);
  resume_fiber(&fiber);
  handle(SIGUSR1, walk_saved, 0);
  raise(SIGUSR1);
  check_like_own();
  CHECK(seen.addresses[0] == last_return);

  free_stack(stack, stack_size);
  raise(SIGUSR1);
  CHECK(seen.count == 1 && seen.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
}

static void registered(char** arguments) {
  (void)arguments;
  CHECK(unspool_register_stack(start(run_kinds), stack_size) == 0);
  resume_fiber(&fiber);
  for (int round = 0; round < warm_rounds; ++round) walk_fiber();
  const long before = count_system_calls();
  walk_fiber();
  CHECK(count_system_calls() == before);
  check_like_own();
}

RUN_CASES(CASE(from_context), CASE(from_registers_in_handler), CASE(registered))
