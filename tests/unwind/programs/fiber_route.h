/* A route that is followed on a fiber. */
#pragma once

#include "fiber.h"
#include "route.h"

struct fiber_route {
  struct route route;
  struct fiber fiber;
  char* stack;
  size_t size;
};

/* Follows a `struct fiber_route` from its start, until it ends or suspends itself. */
static inline void start_on_fiber(void* argument) {
  struct fiber_route* task = argument;
  task->route.data = task;
  make_fiber(&task->fiber, task->stack, task->size, follow, &task->route);
  resume_fiber(&task->fiber);
}

static inline void give_new_stack(struct fiber_route* task, size_t size) {
  task->stack = map_stack(size);
  task->size = size;
}

/* For `at_end`. */
static inline void suspend_route(struct route* route) {
  suspend_fiber(&((struct fiber_route*)route->data)->fiber);
}

/* For `at_end`: walks each time that the fiber is resumed. */
static inline void check_walks_at_each_turn(struct route* route) {
  while (1) {
    check_walks(route);
    suspend_route(route);
  }
}

static inline void check_saved_context(struct fiber_route* task) {
  for (int api = 0; api < context_api_count; ++api)
    check_context_walk(&task->route, task->route.depth, api, &task->fiber.context);
}
