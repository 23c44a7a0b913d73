/* uses_library [PLUGIN]: loads that, and calls the functions that meddling_library.c may wrap. */
#include "subject.h"

#include <dlfcn.h>
#include <spawn.h>
#include <time.h>

int main(int argc, char** argv) {
  if (argc > 1) CHECK(dlopen(argv[1], RTLD_NOW) != NULL);
  timer_t timer = NULL;
  CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0 && timer_delete(timer) == 0);
  pid_t child = 0;
  char* arguments[] = {"true", NULL};
  CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ) == 0);
  CHECK(status_of(child) == 0 && getenv("PATH") != NULL);
  say("done\n");
  return 0;
}
