/* Walks every kind of frame on threads, in signal handlers and in plugins. */
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"
#include "frame_kinds.h"

static int ask_libgcc = 1;
static void (*run_kinds)(kinds_callback) = kinds_run;

static void check(const struct shadow_stack* shadow) {
  if (ask_libgcc) check_against_libgcc();
  for (int round = 0; round < warm_rounds; ++round) {
    struct trace trace;
    CAPTURE(&trace);
    CHECK(trace.walk.stop == UNSPOOL_STOP_END_OF_STACK && trace.walk.guessed == 0);
    CHECK(trace.count > shadow->count + 2 && trace.addresses[1] == RETURN_ADDRESS());
    for (size_t index = 0; index < shadow->count; ++index) {
      CHECK(trace.addresses[2 + index] == shadow->addresses[shadow->count - 1 - index]);
    }
  }
}

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)info;
  struct trace whole, interrupted;
  CAPTURE(&whole);
  capture_context(&interrupted, context);
  CHECK(interrupted.count > 2 && whole.count == interrupted.count + 2);
  CHECK(memcmp(whole.addresses + 2, interrupted.addresses, interrupted.count * sizeof(uintptr_t)) ==
        0);
  CHECK(unspool_kind_at(whole.addresses, 2, &whole.walk) == UNSPOOL_EXACT_ADDRESS);
  CHECK(unspool_kind_at(whole.addresses, 3, &whole.walk) == UNSPOOL_RETURN_ADDRESS);
  whole.count = unspool_capture(whole.addresses, max_frames, 2, &whole.walk);
  CHECK(whole.addresses[0] == interrupted.addresses[0] &&
        whole.walk.first_kind == UNSPOOL_EXACT_ADDRESS);
  run_kinds(check);
  if (signal == SIGUSR1) raise(SIGUSR2);
}

static void raise_signal(const struct shadow_stack* shadow) {
  (void)shadow;
  raise(SIGUSR1);
}

static void* check_everywhere(void* unused) {
  enum { alternate_size = 2 << 20 };
  run_kinds(check);
  use_alternate_stack(malloc(alternate_size), alternate_size);
  for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
    handle(SIGUSR1, on_signal, flags);
    handle(SIGUSR2, on_signal, flags);
    run_kinds(raise_signal);
  }
  return unused;
}

static void linked(char** arguments) {
  (void)arguments;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 4 << 20);
  pthread_t thread;
  check_everywhere(NULL);
  CHECK(pthread_create(&thread, &attributes, check_everywhere, NULL) == 0);
  pthread_join(thread, NULL);
}

/* libgcc finds tables only through .eh_frame_hdr, or when they are registered. */
static void without_libgcc(char** arguments) {
  ask_libgcc = 0;
  linked(arguments);
}

#ifdef STATIC
RUN_CASES(CASE(linked), CASE(without_libgcc))
#else

static void* load(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  CHECK(plugin != NULL);
  *(void**)&run_kinds = dlsym(plugin, "kinds_run");
  return plugin;
}

static void plugin(char** arguments) {
  run_kinds(check);
  load(arguments[0]);
  linked(arguments);
}

static int has_module(const unspool_frame* frame, void* path) {
  return strcmp(frame->module, path) == 0 && strcmp(frame->function, "kinds_run") == 0;
}

/* Each plugin takes the place of the one before. */
static void plugins_in_turn(char** paths) {
  void (*first)(kinds_callback) = NULL;
  for (; *paths != NULL; ++paths) {
    void* current = load(*paths);
    if (first == NULL) first = run_kinds;
#ifndef EMULATED /* qemu-user does not reuse addresses. */
    CHECK(run_kinds == first);
#endif
    run_kinds(check);
    CHECK(unspool_symbolize((uintptr_t)run_kinds, UNSPOOL_EXACT_ADDRESS, has_module, *paths));
    dlclose(current);
  }
}

/* Each file is moved over the first, as a rebuild would do. */
static void plugin_rebuilt(char** paths) {
  ask_libgcc = 0;
  for (char** next = paths; *next != NULL; ++next) {
    CHECK(rename(*next, paths[0]) == 0);
    void* current = load(paths[0]);
    run_kinds(check);
    dlclose(current);
  }
}

static void name_plugin(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  unspool_symbolize((uintptr_t)run_kinds, UNSPOOL_EXACT_ADDRESS, has_module, "");
}

static void named_while_closing(char** paths) {
  handle(SIGALRM, name_plugin, 0);
  ualarm(1000, 1000);
  for (int round = 0; round < 3000; ++round) dlclose(load(paths[0]));
  ualarm(0, 0);
}

static _Atomic uintptr_t last_loaded;
static _Atomic int is_done;

static void* open_and_close(void* paths) {
  for (int round = 0; !is_done; ++round) {
    void* current = load(((char**)paths)[round % 2]);
    last_loaded = (uintptr_t)run_kinds;
    dlclose(current);
  }
  return NULL;
}

static int is_plugins_entry(const unspool_frame* frame, void* unused) {
  (void)unused;
  return strcmp(frame->function, "kinds_run") == 0;
}

static int discard(const char* text, size_t size, void* unused) {
  (void)text, (void)size, (void)unused;
  return 0;
}

static void named_while_another_thread_closes(char** paths) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, open_and_close, (void*)paths) == 0);
  int named = 0;
  for (int round = 0; round < 20000 || named < 100; ++round) {
    const uintptr_t address = last_loaded;
    named += unspool_symbolize(address, UNSPOOL_EXACT_ADDRESS, is_plugins_entry, NULL);
    CHECK(unspool_format(&address, 1, NULL, discard, NULL) == 0);
  }
  is_done = 1;
  pthread_join(thread, NULL);
}

RUN_CASES(CASE(linked), CASE(without_libgcc), CASE(plugin), CASE(plugins_in_turn),
          CASE(plugin_rebuilt), CASE(named_while_closing), CASE(named_while_another_thread_closes))
#endif
