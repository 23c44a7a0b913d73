/* unspool_register_stack and its companions. */
#include <errno.h>

#include "fiber_route.h"
#include "system_calls.h"

enum { page = 4096 };

/* Registering reads no memory, so any address serves. */
static const char* const base = (const char*)0x123400000000;

static void bad_ranges(char** arguments) {
  (void)arguments;
  const uintptr_t limit = (uintptr_t)1 << 48;
  const struct {
    uintptr_t start;
    size_t size;
  } ranges[] = {{0, page},
                {(uintptr_t)base, 0},
                {(uintptr_t)base, SIZE_MAX},
                {(uintptr_t)base, page - (uintptr_t)base},
                {UINTPTR_MAX - page + 1, 2 * page},
                {limit, page},
                {limit - page, page + 1}};
  for (size_t index = 0; index < sizeof ranges / sizeof ranges[0]; ++index) {
    const void* start = (const void*)ranges[index].start;
    CHECK(unspool_register_stack(start, ranges[index].size) == EINVAL);
    CHECK(unspool_withdraw_stack(start, ranges[index].size) == EINVAL);
    CHECK(!unspool_is_stack_registered(start, ranges[index].size));
  }
  const void* last_page = (const void*)(limit - page);
  CHECK(!unspool_is_stack_registered(base, page) && !unspool_is_stack_registered(last_page, page));
  CHECK(unspool_register_stack(last_page, page) == 0);
  CHECK(unspool_is_stack_registered(last_page, page));
}

static void whole_pages(char** arguments) {
  (void)arguments;
  /* Large enough to cross any boundary of the library's own tables. */
  const size_t size = (size_t)3 << 30;
  CHECK(unspool_withdraw_stack(base, size) == 0);
  CHECK(unspool_register_stack(base, size) == 0);
  CHECK(unspool_is_stack_registered(base, size) && unspool_is_stack_registered(base + 5000, 1));
  CHECK(!unspool_is_stack_registered(base - 1, 2) && !unspool_is_stack_registered(base, size + 1));

  const char* hole = base + size / 2;
  CHECK(unspool_withdraw_stack(hole, page) == 0);
  CHECK(!unspool_is_stack_registered(base, size) && !unspool_is_stack_registered(hole, 1));
  CHECK(unspool_is_stack_registered(base, size / 2));
  CHECK(unspool_is_stack_registered(hole + page, size / 2 - page));

  CHECK(unspool_withdraw_stack(base, size) == 0);
  CHECK(!unspool_is_stack_registered(base, 1) && !unspool_is_stack_registered(base + size - 1, 1));
}

/* Two stacks from one heap, which meet inside the fifth page. */
static void shared_pages(char** arguments) {
  (void)arguments;
  const size_t size = 4 * page;
  const char* lower = base + 100;
  const char* upper = lower + size;
  CHECK(unspool_register_stack(lower, size) == 0);
  CHECK(!unspool_is_stack_registered(base, page) && unspool_is_stack_registered(base + page, size));
  CHECK(!unspool_is_stack_registered(base + 5 * page, 1));

  CHECK(unspool_register_stack(upper, size) == 0);
  CHECK(unspool_is_stack_registered(base + page, 2 * size));
  CHECK(unspool_withdraw_stack(upper, size) == 0);
  CHECK(unspool_is_stack_registered(base + page, size));

  CHECK(unspool_register_stack(upper, size) == 0 && unspool_withdraw_stack(lower, size) == 0);
  CHECK(!unspool_is_stack_registered(base + 4 * page, 1));
  CHECK(unspool_is_stack_registered(base + 5 * page, size));
}

static void out_of_memory(char** arguments) {
  (void)arguments;
  refuse_mappings(1);
  CHECK(unspool_register_stack(base, granule) == ENOMEM);
  CHECK(!unspool_is_stack_registered(base, page) && unspool_withdraw_stack(base, granule) == 0);
  refuse_mappings(0);
  CHECK(unspool_register_stack(base, granule) == 0 && unspool_is_stack_registered(base, granule));
}

static struct fiber_route task;

/* Has the route's code walked on another stack, and leaves it with one that no walk has seen. */
static void prepare_registered_stack(void) {
  task.route.at_end = check_walks_at_each_turn;
  for (int part = 0; part < 2; ++part) {
    add_links(&task.route, plain_link, 12);
    add_links(&task.route, huge_link, 1);
    add_links(&task.route, alloca_link, 2);
    add_links(&task.route, realigned_link, 2);
  }
  /* The first walk in each GiB of addresses maps a table, so rehearse in the same one. */
  for (uintptr_t rehearsed = 0; rehearsed == 0 || rehearsed >> 30 != (uintptr_t)task.stack >> 30;) {
    give_new_stack(&task, 4 * granule);
    rehearsed = (uintptr_t)task.stack + task.size - 1;
    for (int round = 0; round < warm_rounds; ++round) {
      start_on_fiber(&task);
      check_saved_context(&task);
    }
    give_new_stack(&task, 4 * granule);
  }
  CHECK(unspool_register_stack(task.stack, task.size) == 0);
}

static void first_walk(char** arguments) {
  (void)arguments;
  prepare_registered_stack();
  task.route.is_warm = 1;
  start_on_fiber(&task);
}

static void saved_context(char** arguments) {
  (void)arguments;
  prepare_registered_stack();
  task.route.at_end = suspend_route;
  /* This way of suspending has call sites that no walk has passed. */
  struct fiber_route rehearsal = task;
  give_new_stack(&rehearsal, task.size);
  start_on_fiber(&rehearsal);
  check_saved_context(&rehearsal);

  start_on_fiber(&task);
  task.route.is_warm = 1;
  check_saved_context(&task);
}

static void withdrawn_and_freed(char** arguments) {
  (void)arguments;
  prepare_registered_stack();
  start_on_fiber(&task);
  for (int round = 0; round < warm_rounds; ++round) {
    resume_fiber(&task.fiber);
    check_saved_context(&task);
  }
  CHECK(unspool_withdraw_stack(task.stack, task.size) == 0);
  check_saved_context(&task);
  free_stack(task.stack, task.size);
  for (int api = 0; api < context_api_count; ++api) {
    struct trace trace;
    walk_from_context(api, &task.fiber.context, &trace);
    CHECK(trace.count == 1);
    CHECK(api != api_capture_context || trace.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  }
}

static void check_between_plain_links(link_function link, char* stack, size_t size) {
  task = (struct fiber_route){
      {.at_end = check_walks, .has_long_links = 1}, .stack = stack, .size = size};
  add_links(&task.route, plain_link, 12);
  add_links(&task.route, link, 1);
  add_links(&task.route, plain_link, 12);
  CHECK(unspool_register_stack(stack, size) == 0);
  run_cold_then_warm(&task.route, start_on_fiber, &task);
}

static void giant_frame(char** arguments) {
  (void)arguments;
  check_between_plain_links(giant_link, map_stack(40 * granule), 40 * granule);
}

void enter_linked(void* argument, next_function run, char* top);
static char* other_stack;

static void switching_link(void* argument, next_function next) {
  enter_linked(argument, next, other_stack + granule);
}

static void linked_stacks(char** arguments) {
  (void)arguments;
  char* stacks[] = {map_stack(granule), map_stack(granule)};
  for (int first = 0; first < 2; ++first) {
    other_stack = stacks[1 - first];
    CHECK(unspool_register_stack(other_stack, granule) == 0);
    check_between_plain_links(switching_link, stacks[first], granule);
  }
}

RUN_CASES(CASE(giant_frame), CASE(linked_stacks), CASE(bad_ranges), CASE(whole_pages),
          CASE(shared_pages), CASE(out_of_memory), CASE(first_walk), CASE(saved_context),
          CASE(withdrawn_and_freed))
