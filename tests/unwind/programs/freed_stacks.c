/* Walks that lead into a fiber's stack after it was freed, though earlier walks could read it. */
#include <setjmp.h>

#include "fiber_route.h"

enum { stack_size = 4 * granule };

static struct fiber_route task;

/* Leaves the fiber suspended, with frames in more than half of its stack. */
static void start_and_warm(void) {
  task.route = (struct route){.at_end = check_walks_at_each_turn};
  add_links(&task.route, wide_link, 50);
  give_new_stack(&task, stack_size);
  start_on_fiber(&task);
  for (int round = 0; round < warm_rounds; ++round) {
    resume_fiber(&task.fiber);
    check_saved_context(&task);
  }
}

/* Frees the stack from `kept` bytes upwards. The walks must give the start of the old trace. */
static void check_context_of_freed_stack(void* kept) {
  struct trace whole, trace;
  start_and_warm();
  capture_context(&whole, &task.fiber.context);
  free_stack(task.stack + (size_t)kept, stack_size - (size_t)kept);
  for (int turn = 0; turn < warm_rounds * context_api_count; ++turn) {
    const int api = turn % context_api_count;
    walk_from_context(api, &task.fiber.context, &trace);
    CHECK(kept == 0 ? trace.count == 1 : trace.count > 10 && trace.count < whole.count / 2);
    CHECK(memcmp(trace.addresses, whole.addresses, trace.count * sizeof(uintptr_t)) == 0);
    CHECK(api != api_capture_context || trace.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  }
}

static void check_from_thread_and_from_fiber(size_t kept) {
  struct fiber walker;
  check_context_of_freed_stack((void*)kept);
  make_fiber(&walker, map_stack(stack_size), stack_size, check_context_of_freed_stack, (void*)kept);
  resume_fiber(&walker);
}

static void saved_context(char** arguments) {
  (void)arguments;
  check_from_thread_and_from_fiber(0);
}

static void saved_context_without_upper_half(char** arguments) {
  (void)arguments;
  check_from_thread_and_from_fiber(stack_size / 2);
}

static sigjmp_buf after_fault;
static struct trace from_here[api_count], from_context[context_api_count];

static void walk_and_leave(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  for (int api = 0; api < api_count; ++api) walk_from_here(api, &from_here[api]);
  for (int api = 0; api < context_api_count; ++api)
    walk_from_context(api, context, &from_context[api]);
  siglongjmp(after_fault, 1);
}

static void catch_signal(int signal) {
  use_alternate_stack(map_stack(2 * granule), 2 * granule);
  handle(signal, walk_and_leave, SA_ONSTACK);
}

static void expect_fault(void (*run)(void*)) {
  if (sigsetjmp(after_fault, 1) != 0) return;
  run(&task);
  fail(__FILE__, __LINE__, "the fiber faults");
}

static void resume_task(void* unused) {
  (void)unused;
  resume_fiber(&task.fiber);
}

static void raise_signal(struct route* route) {
  (void)route;
  raise(SIGUSR1);
}

/* Lets walks from a handler see the stack, as those of a profiler would. */
static void sample_task(void) {
  catch_signal(SIGUSR1);
  task.route.at_end = raise_signal;
  for (int round = 0; round < warm_rounds; ++round) expect_fault(start_on_fiber);
  task.route.at_end = check_walks_at_each_turn;
  start_on_fiber(&task);
}

static void switch_to_freed_fiber(char** arguments) {
  (void)arguments;
  start_and_warm();
  sample_task();
  free_stack(task.stack, stack_size);
  handle(SIGSEGV, walk_and_leave, SA_ONSTACK);
  expect_fault(resume_task);
  const struct trace* interrupted = &from_context[api_capture_context];
  CHECK(interrupted->walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  CHECK(from_here[api_capture].walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  for (int api = 0; api < context_api_count; ++api) CHECK(from_context[api].count == 1);
  for (int api = 0; api < api_count; ++api)
    CHECK(index_of(&from_here[api], interrupted->addresses[0]) + 1 == from_here[api].count);
}

static void overflow(char** arguments) {
  (void)arguments;
  start_and_warm();
  sample_task();
  free_stack(task.stack, stack_size / 2);
  handle(SIGSEGV, walk_and_leave, SA_ONSTACK);
  expect_fault(start_on_fiber);
  const size_t depth = task.route.depth;
  CHECK(depth > 30 && depth < task.route.length);
  CHECK(from_here[api_capture].walk.stop == UNSPOOL_STOP_END_OF_STACK);
  for (int api = 0; api < api_count; ++api) CHECK(has_links(&task.route, depth, &from_here[api]));
  for (int api = 0; api < context_api_count; ++api)
    CHECK(has_links(&task.route, depth, &from_context[api]));
}

typedef void (*entry_function)(void* argument, void (*run)(void*), char* top);
void enter_with_default_cfi(void* argument, void (*run)(void*), char* top);
void enter_with_cfi_of_push(void* argument, void (*run)(void*), char* top);
void enter_without_cfi(void* argument, void (*run)(void*), char* top);

static void check_route_frames(struct route* route) {
  for (int api = 0; api < api_count; ++api) {
    walk_from_here(api, &from_here[api]);
    CHECK(has_links(route, route->depth, &from_here[api]));
  }
}

/* A walk takes the word above the stack for a return address. That word is in a neighbour. */
static void check_entry_beneath(entry_function enter, uintptr_t neighbours_word,
                                int is_registered) {
  task.route = (struct route){.at_end = check_route_frames};
  add_links(&task.route, plain_link, 20);
  char* stack = map_stack(2 * granule);
  char* top = stack + granule;
  if (is_registered) CHECK(unspool_register_stack(stack, granule) == 0);
  for (size_t index = 0; index < 16; ++index) ((uintptr_t*)top)[index] = neighbours_word;
  for (int round = 0; round < 2 * warm_rounds; ++round) {
    if (round == warm_rounds) free_stack(top, granule);
    enter(&task.route, follow, top);
  }
  CHECK(from_here[api_capture].walk.stop != UNSPOOL_STOP_END_OF_STACK);
}

static void entry_beneath_data(char** arguments) {
  (void)arguments;
  const uintptr_t words[] = {0, 0x414141414140};
  for (size_t index = 0; index < 2; ++index) {
    check_entry_beneath(enter_with_default_cfi, words[index], 0);
    check_entry_beneath(enter_with_cfi_of_push, words[index], 0);
    check_entry_beneath(enter_without_cfi, words[index], 0);
  }
}

FRAME void entry_beneath_return_address(char** arguments) {
  (void)arguments;
  check_entry_beneath(enter_with_default_cfi, RETURN_ADDRESS(), 0);
  /* Without tables, only the registration tells the neighbour's word from a caller. */
  check_entry_beneath(enter_without_cfi, RETURN_ADDRESS(), 1);
}

static volatile int has_handler_returned;

/* Returns at first. Its frame is then entered again, as a fiber. */
static void keep_frame(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  CHECK(getcontext(&task.fiber.context) == 0);
  while (has_handler_returned) {
    follow(&task.route);
    suspend_fiber(&task.fiber);
  }
}

/* As GNU Pth and QEMU can. The signal's frame stays at the start of the fiber's stack. */
static void make_fiber_by_signal(void* unused) {
  (void)unused;
  use_alternate_stack(map_stack(stack_size), stack_size);
  handle(SIGUSR2, keep_frame, SA_ONSTACK);
  raise(SIGUSR2);
  const stack_t none = {.ss_flags = SS_DISABLE};
  CHECK(sigaltstack(&none, NULL) == 0);
  has_handler_returned = 1;
}

static void maker_of_fiber(char** arguments) {
  (void)arguments;
  task.route = (struct route){.at_end = check_route_frames};
  add_links(&task.route, plain_link, 20);
  struct fiber maker;
  char* makers_stack = map_stack(stack_size);
  make_fiber(&maker, makers_stack, stack_size, make_fiber_by_signal, NULL);
  resume_fiber(&maker);
  for (int round = 0; round < 2 * warm_rounds; ++round) {
    if (round == warm_rounds) free_stack(makers_stack, stack_size);
    resume_fiber(&task.fiber);
  }
  CHECK(from_here[api_capture].walk.stop != UNSPOOL_STOP_END_OF_STACK);
}

RUN_CASES(CASE(maker_of_fiber), CASE(saved_context), CASE(saved_context_without_upper_half),
          CASE(switch_to_freed_fiber), CASE(overflow), CASE(entry_beneath_data),
          CASE(entry_beneath_return_address))
