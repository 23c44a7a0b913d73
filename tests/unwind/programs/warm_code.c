/* Warm walks make no system call in plugins, in generated code and in code without tables. */
#include <dlfcn.h>

#include "fiber_route.h"
#include "generated_link.h"

static struct fiber_route task = {.route.at_end = check_walks};

static void check_on_thread_and_fiber(void) {
  run_cold_then_warm(&task.route, follow, &task.route);
  give_new_stack(&task, 2 * granule);
  run_cold_then_warm(&task.route, start_on_fiber, &task);
}

static void add_links_of(const char* path, const char* name, size_t count) {
  void* plugin = dlopen(path, RTLD_NOW);
  CHECK(plugin != NULL);
  add_links(&task.route, (link_function)dlsym(plugin, name), count);
}

static void plugin(char** paths) {
  add_links_of(paths[0], "plain_link", 30);
  add_links_of(paths[0], "alloca_link", 2);
  add_links_of(paths[0], "realigned_link", 2);
  check_on_thread_and_fiber();
}

static void many_plugins(char** paths) {
  for (; *paths != NULL; ++paths) add_links_of(*paths, "plain_link", 1);
  check_on_thread_and_fiber();
}

static void without_tables(char** paths) {
  task.route.is_guessed = 1;
  add_links_of(paths[0], "plain_link", 30);
  add_links_of(paths[0], "alloca_link", 2);
  check_on_thread_and_fiber();
}

static void registered_code(char** arguments) {
  (void)arguments;
  enum { count = 30, spacing = 64 };
  static struct generated_link links[count];
  char* code = map_code(NULL, (count + 1) * spacing);
  for (int registration = 0; registration < registration_count; ++registration) {
    task.route.length = 0;
    for (unsigned index = 0; index < count; ++index) {
      generate_link(&links[index], code + (index + 1) * spacing, 256 + 16 * index);
      register_link(&links[index], registration);
      add_links(&task.route, links[index].function, 1);
    }
    check_on_thread_and_fiber();
    for (unsigned index = 0; index < count; ++index) withdraw_link(&links[index]);
  }
}

RUN_CASES(CASE(plugin), CASE(many_plugins), CASE(without_tables), CASE(registered_code))
