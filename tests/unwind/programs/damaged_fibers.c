/* Walks on fibers whose words are overwritten, next to memory that earlier walks could read. */
#include "fiber_route.h"

enum { tall_size = 3 * granule, small_size = 2 * granule, word = sizeof(uintptr_t) };

/* Both architectures keep the caller's frame pointer at the frame's address, and the return
   address after it. */
enum { saved_frame_pointer, saved_return_address };

/* Of the last `exposing_link`. Everything from here up may be overwritten. */
static uintptr_t* record;

FRAME void expose_record(void* argument, next_function next) {
  record = __builtin_frame_address(0);
  next(argument);
  NO_TAIL_CALL();
}

/* Two frames, of which the outer is found from the frame pointer that the inner has saved. */
static void exposing_link(void* argument, next_function next) {
  static volatile size_t size = 64;
  void* block = __builtin_alloca(size);
  expose_record(argument, next);
  __asm__ volatile("" : : "r"(block) : "memory");
}

static struct fiber_route tall, small;
/* The call sites that the tall fiber's walks have passed. */
static uintptr_t in_plain_link, in_wide_link, in_huge_link;

static char* small_top(void) { return small.stack + small.size; }

static void build_route(struct route* route, size_t wide_links) {
  *route = (struct route){.has_long_links = 1};
  add_links(route, plain_link, 2);
  add_links(route, wide_link, wide_links);
  add_links(route, alloca_link, 1);
  add_links(route, realigned_link, 1);
  add_links(route, plain_link, 2);
  add_links(route, exposing_link, 1);
}

/* Walks a tall fiber, then frees it and maps a smaller one at the same address. */
static void replace_tall_stack(void) {
  if (tall.stack == NULL) give_new_stack(&tall, tall_size);
  map_stack_at(tall.stack, tall_size);
  for (int round = 0; round < warm_rounds; ++round) {
    build_route(&tall.route, 30);
    if (round % 2 == 0) tall.route.links[3] = huge_link;
    tall.route.at_end = check_walks;
    start_on_fiber(&tall);
    if (round % 2 == 0) in_huge_link = tall.route.return_addresses[3];
  }
  in_plain_link = tall.route.return_addresses[0];
  in_wide_link = tall.route.return_addresses[2];

  free_stack(tall.stack, tall_size);
  small.stack = tall.stack;
  small.size = small_size;
  map_stack_at(small.stack, small.size);
}

static int api_in_use;
static struct trace seen;

static void walk_at_each_turn(struct route* route) {
  while (1) {
    suspend_route(route);
    walk_from_here(api_in_use, &seen);
  }
}

/* Leaves the small fiber suspended, before any walk. It never returns through its frames. */
static void start_small_fiber(size_t wide_links) {
  build_route(&small.route, wide_links);
  small.route.at_end = walk_at_each_turn;
  start_on_fiber(&small);
}

/* Returns how many addresses the walk has found in the words from `record` up. */
static size_t walk_small_fiber(int api) {
  api_in_use = api;
  resume_fiber(&small.fiber);
  const size_t last_intact = index_of(&seen, small.route.return_addresses[small.route.depth - 1]);
  CHECK(last_intact < seen.count);
  return seen.count - last_intact - 1;
}

static void expect_whole_walk(int api) {
  walk_small_fiber(api);
  CHECK(has_links(&small.route, small.route.depth, &seen));
  CHECK(seen.walk.stop == UNSPOOL_STOP_END_OF_STACK && seen.walk.guessed == 0);
}

static void expect_stop(int api, unspool_stop stop) {
  CHECK((api != api_capture && api != api_capture_skipping) || seen.walk.stop == stop);
}

static void intact(char** arguments) {
  (void)arguments;
  for (size_t wide_links = 0; wide_links < 8; ++wide_links) {
    replace_tall_stack();
    build_route(&small.route, wide_links);
    small.route.at_end = check_walks;
    start_on_fiber(&small);
    CHECK(small.route.seen.count < tall.route.seen.count);
  }
}

static void frame_pointer_into_freed_part(char** arguments) {
  (void)arguments;
  for (size_t offset = 0; offset < tall_size - small_size; offset += 16 + offset / 4 / 16 * 16) {
    replace_tall_stack();
    start_small_fiber(0);
    record[saved_frame_pointer] = (uintptr_t)small_top() + offset;
    for (int api = 0; api < api_count; ++api) {
      CHECK(walk_small_fiber(api) == 1);
      expect_stop(api, UNSPOOL_STOP_UNREADABLE_MEMORY);
    }
  }
}

/* Points it at each word in turn that could pass for a frame's record. */
static void frame_pointer_into_own_stack(char** arguments) {
  (void)arguments;
  size_t tried = 0;
  replace_tall_stack();
  start_small_fiber(1);
  for (uintptr_t* target = record; (char*)(target + 2) <= small_top(); ++target) {
    if (target[saved_return_address] == 0) continue;
    replace_tall_stack();
    start_small_fiber(1);
    record[saved_frame_pointer] = (uintptr_t)target;
    for (int api = 0; api < api_count; ++api) CHECK(walk_small_fiber(api) >= 1);
    ++tried;
  }
  CHECK(tried > 2 * small.route.length);
}

static void garbage_return_address(char** arguments) {
  (void)arguments;
  replace_tall_stack();
  const uintptr_t garbage[] = {8, 0x414141414140, (uintptr_t)small_top() + 64};
  for (size_t index = 0; index < 3; ++index) {
    replace_tall_stack();
    start_small_fiber(0);
    record[saved_return_address] = garbage[index];
    for (int api = 0; api < api_count; ++api) {
      CHECK(walk_small_fiber(api) == 1 && seen.addresses[seen.count - 1] == garbage[index]);
      expect_stop(api, UNSPOOL_STOP_BAD_RETURN_ADDRESS);
    }
  }
}

/* On AArch64 the huge frame's return address is at its bottom, so one more step may succeed. */
static void return_address_into_huge_frame(char** arguments) {
  (void)arguments;
  for (size_t wide_links = 0; wide_links < 8; ++wide_links) {
    replace_tall_stack();
    start_small_fiber(wide_links);
    record[saved_return_address] = in_huge_link;
    for (int api = 0; api < api_count; ++api) {
      CHECK(walk_small_fiber(api) <= 2 && holds(&seen, in_huge_link));
#ifdef __x86_64__
      expect_stop(api, UNSPOOL_STOP_UNREADABLE_MEMORY);
#endif
    }
  }
}

static void check_filled_stack(void (*before_damage)(int api)) {
  for (int turn = 0; turn < 3 * api_count; ++turn) {
    const int api = turn % api_count;
    replace_tall_stack();
    const uintptr_t call_sites[] = {in_plain_link, in_wide_link, in_huge_link};
    const uintptr_t call_site = call_sites[turn / api_count];
    start_small_fiber(4);
    before_damage(api);
    for (uintptr_t* place = record; (char*)place < small_top(); ++place) *place = call_site;
    for (int round = 0; round < warm_rounds; ++round) {
      CHECK(walk_small_fiber(api) >= 1 && seen.addresses[seen.count - 1] == call_site);
      expect_stop(api, UNSPOOL_STOP_UNREADABLE_MEMORY);
    }
    CHECK(unspool_withdraw_stack(small.stack, small.size) == 0);
  }
}

static void register_small_stack(int api) {
  (void)api;
  CHECK(unspool_register_stack(small.stack, small.size) == 0);
}

static void filled_when_registered(char** arguments) {
  (void)arguments;
  check_filled_stack(register_small_stack);
}

static void filled_after_whole_walk(char** arguments) {
  (void)arguments;
  check_filled_stack(expect_whole_walk);
}

static size_t room_beneath_neighbour;

/* Puts the next frames near the bottom of the tall fiber's stack. */
static void sinking_link(void* argument, next_function next) {
  const size_t room = (size_t)((char*)__builtin_frame_address(0) - tall.stack);
  void* block = __builtin_alloca(room - room_beneath_neighbour);
  next(argument);
  __asm__ volatile("" : : "r"(block) : "memory");
}

/* Like `exposing_link`, but all of its size is fixed. Only x86-64 finds it from its frame pointer.
 */
static void fixed_exposing_link(void* argument, next_function next) {
  expose_record(argument, next);
  __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory");
}

/* The damaged walk goes on through a neighbour's real frames, until that fiber is freed. The second
   argument tells what sets the two apart. */
static void frame_pointer_into_neighbour(char** arguments) {
  room_beneath_neighbour = (size_t)atoi(arguments[0]);
  const char* evidence = arguments[1];
  give_new_stack(&small, 2 * granule);
  small.size = tall.size = granule;
  tall.stack = small_top();
  if (strcmp(evidence, "registration") == 0) register_small_stack(0);
  tall.route = (struct route){.at_end = suspend_route};
  add_links(&tall.route, plain_link, 4);
  add_links(&tall.route, sinking_link, 1);
  add_links(&tall.route, exposing_link, 1);
  start_on_fiber(&tall);
  const uintptr_t neighbours_frame = record[saved_frame_pointer];

  build_route(&small.route, 0);
  if (strcmp(evidence, "fixed_frame") == 0)
    small.route.links[small.route.length - 1] = fixed_exposing_link;
  small.route.at_end = walk_at_each_turn;
  start_on_fiber(&small);
  if (strcmp(evidence, "earlier_walk") == 0) {
    for (int api = 0; api < api_count; ++api) expect_whole_walk(api);
  }
  record[saved_frame_pointer] = neighbours_frame;
  for (int turn = 0; turn < warm_rounds * api_count; ++turn) {
    walk_small_fiber(turn % api_count);
#ifdef __x86_64__
    CHECK(holds(&seen, tall.route.return_addresses[4]));
#endif
  }
  free_stack(tall.stack, tall.size);
  for (int api = 0; api < api_count; ++api) {
    CHECK(walk_small_fiber(api) == 1);
    expect_stop(api, UNSPOOL_STOP_UNREADABLE_MEMORY);
  }
}

static uintptr_t random_below(uintptr_t limit) { return (uintptr_t)random() % limit; }

/* Most words of a frame are padding, which is still zero. */
static uintptr_t* random_used_word(void) {
  while (1) {
    uintptr_t* place = record + random_below((size_t)(small_top() - (char*)record) / word);
    if (*place != 0) return place;
  }
}

static uintptr_t random_value(int may_be_call_site) {
  switch (random_below(may_be_call_site ? 5 : 4)) {
    case 0:
      return (uintptr_t)random() << 33 ^ (uintptr_t)random();
    case 1:
      return 1 + random_below(4096);
    case 2:
      return (uintptr_t)small_top() + word * random_below((tall_size - small_size) / word);
    case 3:
      /* Not lower, where the walk's own frames would make each trace differ from the last. */
      return (uintptr_t)(record + 2) + random_below((size_t)(small_top() - (char*)(record + 2)));
    default:
      return tall.route.seen.addresses[random_below(tall.route.seen.count)];
  }
}

static void random_words(char** arguments) {
  const int trials = atoi(arguments[0]);
  int cut_short = 0;
  for (int trial = 0; trial < trials; ++trial) {
    srandom((unsigned)trial + 1);
    replace_tall_stack();
    start_small_fiber(random_below(5));
    /* Real call sites can mislead a walk until it is known where the new stack ends. */
    const int has_known_top = trial % 2;
    for (int api = 0; has_known_top && api < api_count; ++api) expect_whole_walk(api);
    for (uintptr_t left = 1 + random_below(6); left > 0; --left)
      *random_used_word() = random_value(has_known_top);

    for (int api = 0; api < api_count; ++api) {
      const size_t found = walk_small_fiber(api);
      const unspool_walk first = seen.walk;
      CHECK(walk_small_fiber(api) == found);
      CHECK(seen.walk.stop == first.stop && seen.walk.guessed == first.guessed);
    }
    cut_short += !has_links(&small.route, small.route.depth, &seen);
  }
  CHECK(cut_short > trials / 4);
}

RUN_CASES(CASE(intact), CASE(frame_pointer_into_freed_part), CASE(frame_pointer_into_own_stack),
          CASE(garbage_return_address), CASE(return_address_into_huge_frame),
          CASE(filled_when_registered), CASE(filled_after_whole_walk),
          CASE(frame_pointer_into_neighbour), CASE(random_words))
