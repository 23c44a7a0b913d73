/* A library that gets in the way of the wrappers, in the way that a macro chooses. */
#include "subject.h"

#include <dlfcn.h>
#include <spawn.h>
#include <time.h>

#ifdef JOINS_THREAD
static void* create_timer(void* unused) {
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
  return unused;
}

/* `dlopen` holds the loader's lock meanwhile. */
__attribute__((constructor)) static void set_up(void) {
  join(start_thread_with(mib, create_timer, NULL));
}
#endif

#ifdef WRAPS_GETENV
static char* (*next_getenv)(const char*);

__attribute__((constructor)) static void set_up(void) { next_getenv = dlsym(RTLD_NEXT, "getenv"); }

char* getenv(const char* name) { return next_getenv(name); }
#endif

/* The C library has several versions of each of these, and this library's have none. */
#ifdef WRAPS_VERSIONED
#define NEXT(name) (say("saw " #name "\n"), (__typeof__(name)*)dlsym(RTLD_NEXT, #name))

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* words, char* const* environment) {
  return NEXT(posix_spawn)(child, path, actions, attributes, words, environment);
}

int timer_create(clockid_t clock, struct sigevent* event, timer_t* timer) {
  return NEXT(timer_create)(clock, event, timer);
}
#endif
