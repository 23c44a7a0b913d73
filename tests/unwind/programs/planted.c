/* Words that pass for return addresses: a fiber's start ends the walk, and no other does.
   Build it with frame pointers. */
#include <setjmp.h>

#include "apis.h"
#include "fiber.h"
#include "system_calls.h"

void call_above_word(uintptr_t word, void (*function)(void));
void jump_to_stack(char* top, void (*function)(void), uintptr_t return_address);
void packed_function(void);
__attribute__((visibility("hidden"))) extern const char bare_exit[];

static uintptr_t planted;
static uintptr_t outer_caller;

__attribute__((aligned(64))) FRAME void ordinary_function(void) {
  puts("not called");
  NO_TAIL_CALL();
}

static void walk_in_each_way(void (*check)(const struct trace*, int api)) {
  for (int api = 0; api < api_count; ++api) {
    for (int round = 0; round < 2 * warm_rounds; ++round) {
      struct trace trace = {0};
      walk_from_here(api, &trace);
      check(&trace, api);
    }
  }
}

static void goes_on(const struct trace* trace, int api) {
  CHECK(holds(trace, planted) && index_of(trace, planted) < index_of(trace, outer_caller));
  CHECK(holds(trace, outer_caller));
  if (api == api_capture)
    CHECK(trace->walk.stop == UNSPOOL_STOP_END_OF_STACK && trace->walk.guessed != 0);
}

FRAME void expect_to_go_on(void) {
  walk_in_each_way(goes_on);
  NO_TAIL_CALL();
}

FRAME void inner(void) {
  call_above_word(planted, expect_to_go_on);
  NO_TAIL_CALL();
}

FRAME void outer(uintptr_t word) {
  planted = word;
  outer_caller = RETURN_ADDRESS();
  inner();
  NO_TAIL_CALL();
}

__attribute__((aligned(64), noreturn)) FRAME void dies(void) { _exit(3); }

static void pushed_words(char** arguments) {
  outer((uintptr_t)ordinary_function);
  outer((uintptr_t)packed_function);
  outer((uintptr_t)qsort);
  outer((uintptr_t)dies);
  outer((uintptr_t)arguments[-1]);
#ifdef __x86_64__
  outer(42);
#endif
}

static void ends_there(const struct trace* trace, int api) {
  CHECK(trace->count > 1 && trace->addresses[trace->count - 1] == planted);
  if (api == api_capture)
    CHECK(trace->walk.stop == UNSPOOL_STOP_END_OF_STACK && trace->walk.guessed == 0);
}

static jmp_buf resumer;

FRAME void expect_the_end(void) {
  planted = (uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0));
  walk_in_each_way(ends_there);
  long calls = 0;
  struct trace trace;
  for (int round = 0; round < 2 * warm_rounds; ++round) {
    if (round == warm_rounds) calls = count_system_calls();
    CAPTURE(&trace);
  }
  CHECK(count_system_calls() == calls);
  unspool_print(STDOUT_FILENO, trace.addresses, trace.count, &trace.walk);
  longjmp(resumer, 1);
}

enum { stack_size = 128 << 10 };

/* The fiber inherits a frame pointer that leads to a good record, just above its stack. */
FRAME void run_fiber(uintptr_t exit_address) {
  _Alignas(16) char stack[stack_size];
  memset(stack, 0, sizeof stack);
  if (setjmp(resumer) == 0) jump_to_stack(stack + stack_size, expect_the_end, exit_address);
}

FRAME void run_context(void) {
  static ucontext_t context;
  _Alignas(16) char stack[stack_size];
  CHECK(getcontext(&context) == 0);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&context, expect_the_end, 0);
  if (setjmp(resumer) == 0) setcontext(&context);
}

static void fiber_starts(char** arguments) {
  (void)arguments;
  run_fiber((uintptr_t)bare_exit);
  run_fiber((uintptr_t)ordinary_function);
  run_fiber((uintptr_t)packed_function);
  run_fiber((uintptr_t)dies);
  run_context();
}

RUN_CASES(CASE(pushed_words), CASE(fiber_starts))
