/* Puts other code, with other frames, at return addresses whose rules earlier walks have cached. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#include "generated_link.h"
#include "route.h"

/* Leaves stale return addresses where a rule for the wrong frame size would look. */
FRAME void litter_stack(uintptr_t address) {
  volatile uintptr_t words[2048];
  for (size_t index = 0; index < sizeof words / sizeof words[0]; ++index) words[index] = address;
}

/* Walks through the link until every cache has it; returns the address after the link's call. */
static char* check_link(link_function link, int is_guessed) {
  static struct route route;
  struct trace first = {.count = 0};
  route = (struct route){.at_end = check_walks, .is_guessed = is_guessed};
  add_links(&route, link, 4);
  for (int round = 0; round < warm_rounds; ++round) {
    litter_stack(RETURN_ADDRESS());
    follow(&route);
    if (round == 0) first = route.seen;
    CHECK(route.seen.count == first.count && route.seen.walk.guessed == first.walk.guessed);
  }
  /* The first guess is the caller of the innermost link. */
  CHECK(!is_guessed ||
        first.walk.guessed == first.count - index_of(&first, route.return_addresses[0]) - 1);
  return (char*)route.return_addresses[0];
}

static void check_same_place(const char* one, const char* other) {
#ifdef EMULATED /* qemu-user does not reuse addresses. */
  (void)one, (void)other;
#else
  CHECK(one == other);
#endif
}

static char* check_and_close(void* plugin, int is_guessed) {
  CHECK(plugin != NULL);
  char* return_address = check_link((link_function)dlsym(plugin, "plain_link"), is_guessed);
  CHECK(dlclose(plugin) == 0);
  return return_address;
}

/* Keeps the first walks' own mappings from taking a plugin's place. */
static void warm_up(void) { check_link(plain_link, 0); }

static void check_in_turn(char** paths, Lmid_t where, int is_guessed) {
  const char* first = NULL;
  warm_up();
  for (; *paths != NULL; ++paths) {
    const char* return_address = check_and_close(dlmopen(where, *paths, RTLD_NOW), is_guessed);
    if (first == NULL) first = return_address;
    check_same_place(return_address, first);
  }
}

static void plugins(char** paths) { check_in_turn(paths, LM_ID_BASE, 0); }
static void plugins_in_new_namespaces(char** paths) { check_in_turn(paths, LM_ID_NEWLM, 0); }
static void plugins_without_tables(char** paths) { check_in_turn(paths, LM_ID_BASE, 1); }

static void plugin_with_and_without_tables(char** paths) {
  warm_up();
  const char* first = check_and_close(dlopen(paths[0], RTLD_NOW), 0);
  for (int round = 0; round < 2; ++round) {
    check_same_place(check_and_close(dlopen(paths[1], RTLD_NOW), 1), first);
    check_same_place(check_and_close(dlopen(paths[0], RTLD_NOW), 0), first);
  }
}

static int walks_while_loading;

static void walk_unchecked(void* unused) {
  (void)unused;
  struct trace trace;
  for (int api = 0; api < api_count; ++api) walk_from_here(api, &trace);
  ++walks_while_loading;
}

void walk_while_loading(link_function link) {
  for (int round = 0; round < warm_rounds; ++round) link(NULL, walk_unchecked);
}

static void plugin_walked_while_loading(char** paths) {
  check_and_close(dlopen(paths[0], RTLD_NOW), 0);
  CHECK(walks_while_loading != 0);
}

static void check_registered(char* return_address, unsigned frame_size, int registration) {
  static struct generated_link link;
  generate_link(&link, return_address, frame_size);
  register_link(&link, registration);
  CHECK(check_link(link.function, 0) == return_address);
  withdraw_link(&link);
}

static void check_unregistered(char* return_address, unsigned frame_size) {
  struct generated_link link;
  generate_link(&link, return_address, frame_size);
  CHECK(check_link(link.function, 1) == return_address);
}

static char* new_return_address(void) { return map_code(NULL, 4096) + 64; }

/* Maps all that the plugin has left, or a walk's own mapping might keep it from coming back. */
static void plugin_and_generated_code(char** paths) {
  const char* first = NULL;
  warm_up();
  /* One round for each way of registering, and two that register nothing. */
  for (int round = 0; round < registration_count + 2; ++round) {
    struct dl_find_object extent;
    void* plugin = dlopen(paths[0], RTLD_NOW);
    CHECK(plugin != NULL && _dl_find_object(dlsym(plugin, "plain_link"), &extent) == 0);
    const size_t size = (size_t)((char*)extent.dlfo_map_end - (char*)extent.dlfo_map_start);
    char* place = check_and_close(plugin, 0);
    if (first == NULL) first = place;
    check_same_place(place, first);

    char* code = map_code(extent.dlfo_map_start, size);
    if (round < registration_count) {
      check_registered(place, 256, round);
    } else {
      check_unregistered(place, 256);
    }
    CHECK(munmap(code, size) == 0);
  }
}

static void register_and_withdraw_others(size_t count) {
  enum { spacing = 32 };
  struct generated_link other;
  char* code = map_code(NULL, (count + 2) * spacing);
  for (size_t index = 1; index <= count; ++index) {
    generate_link(&other, code + index * spacing, 64);
    register_link(&other, by_dyn_register);
    withdraw_link(&other);
  }
}

static void registered_again(char** arguments) {
  char* place = new_return_address();
  /* Each way of registering follows each way. */
  const int ways[] = {by_dyn_register, by_dyn_register, by_register_frame, by_register_frame,
                      by_dyn_register};
  for (unsigned round = 0; round < sizeof ways / sizeof ways[0]; ++round) {
    check_registered(place, round % 2 == 0 ? 256 : 512, ways[round]);
    register_and_withdraw_others((size_t)atoi(arguments[0]));
  }
}

static void guessed_then_registered(char** arguments) {
  (void)arguments;
  char* place = new_return_address();
  check_unregistered(place, 256);
  for (int registration = 0; registration < registration_count; ++registration) {
    check_registered(place, 256, registration);
    check_unregistered(place, 256);
    check_unregistered(place, 512);
  }
}

RUN_CASES(CASE(plugins), CASE(plugins_in_new_namespaces), CASE(plugins_without_tables),
          CASE(plugin_with_and_without_tables), CASE(plugin_and_generated_code),
          CASE(plugin_walked_while_loading), CASE(registered_again), CASE(guessed_then_registered))
