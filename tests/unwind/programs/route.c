#include "route.h"

#include "system_calls.h"

void add_links(struct route* route, link_function link, size_t count) {
  CHECK(route->length + count <= max_links);
  for (; count > 0; --count) route->links[route->length++] = link;
}

FRAME void arrive(void* argument) {
  struct route* route = argument;
  route->return_addresses[route->depth++] = RETURN_ADDRESS();
  /* A signal handler may read the route at the next instruction. */
  NO_TAIL_CALL();
  if (route->depth == route->length) {
    route->at_end(route);
  } else {
    route->links[route->depth](route, arrive);
  }
  --route->depth;
}

void follow(void* argument) {
  struct route* route = argument;
  route->depth = 0;
  route->links[0](route, arrive);
  NO_TAIL_CALL();
}

int has_links(const struct route* route, size_t depth, const struct trace* trace) {
  size_t index = index_of(trace, route->return_addresses[depth - 1]);
  /* `arrive` has one frame between any two links. */
  for (; depth > 0; --depth, index += 2) {
    const uintptr_t wanted = route->return_addresses[depth - 1];
    while (route->has_long_links && index < trace->count && trace->addresses[index] != wanted)
      ++index;
    if (index >= trace->count || trace->addresses[index] != wanted) return 0;
  }
  return 1;
}

static void require(int condition, const char* what, const char* api, const struct trace* trace) {
  if (condition) return;
  dprintf(STDERR_FILENO, "%s gave:\n", api);
  unspool_print(STDERR_FILENO, trace->addresses, trace->count, &trace->walk);
  fail(__FILE__, __LINE__, what);
}

static void check_trace(const struct route* route, size_t depth, const char* api,
                        const struct trace* trace, long system_calls) {
  require(has_links(route, depth, trace), "the trace has the route's frames", api, trace);
  require(!route->is_warm || system_calls == 0, "a warm walk makes no system call", api, trace);
}

static void check_end(const struct route* route, const char* api, const struct trace* trace) {
  if (route->has_foreign_start) return;
  require(trace->walk.stop == UNSPOOL_STOP_END_OF_STACK, "the trace is whole", api, trace);
  require((trace->walk.guessed != 0) == route->is_guessed,
          "frames are guessed only where tables are missing", api, trace);
}

static int are_equal_from(uintptr_t address, const struct trace* one, const struct trace* other) {
  const size_t start = index_of(one, address), other_start = index_of(other, address);
  return one->count - start == other->count - other_start &&
         memcmp(one->addresses + start, other->addresses + other_start,
                (one->count - start) * sizeof address) == 0;
}

void check_walks(struct route* route) {
  const uintptr_t innermost = route->return_addresses[route->depth - 1];
  /* Twice each, since a walk that repeats the last one takes a path of its own. */
  for (int turn = 0; turn < 2 * api_count; ++turn) {
    const int api = turn / 2;
    const char* name = api_names[api];
    struct trace trace;
    const long before = count_system_calls();
    walk_from_here(api, &trace);
    check_trace(route, route->depth, name, &trace, count_system_calls() - before);
    if (turn == 0) route->seen = trace;
    require(are_equal_from(innermost, &trace, &route->seen), "all walks agree", name, &trace);
    if (api != api_capture && api != api_capture_skipping) continue;
    check_end(route, name, &trace);
    require(
        trace.walk.stop == route->seen.walk.stop && trace.walk.guessed == route->seen.walk.guessed,
        "all walks end and guess alike", name, &trace);
  }
}

void check_context_walk(const struct route* route, size_t depth, int api, void* context) {
  struct trace trace;
  const long before = count_system_calls();
  walk_from_context(api, context, &trace);
  check_trace(route, depth, context_api_names[api], &trace, count_system_calls() - before);
  if (api == api_capture_context) check_end(route, context_api_names[api], &trace);
}

void run_cold_then_warm(struct route* route, void (*run)(void* argument), void* argument) {
  for (int round = 0; round < 2 * warm_rounds; ++round) {
    route->is_warm = round >= warm_rounds;
    route->seen.count = 0;
    run(argument);
    CHECK(route->seen.count != 0);
  }
  route->is_warm = 0;
  /* The first walks map the caches. A count of zero would mean that nothing is being counted. */
  CHECK(count_system_calls() != 0);
}
