/* ignores_signals WORK: ignores the fatal signals, and then crashes, is sent them or starts a
 * child. The child says which signals it found ignored. */
#include "subject.h"

#include <spawn.h>

static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static int list_ignored(void) {
  printf("ignored:");
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    if (action.sa_handler == SIG_IGN) printf(" %d", number);
  }
  printf("\n");
  return 0;
}

static void start_child(const char* way, char* self) {
  char* arguments[] = {self, "list", NULL};
  if (is(way, "exec")) CHECK(execv(self, arguments) == 0);
  if (strstr(way, "posix_spawn") != NULL) {
    pid_t child = 0;
    CHECK(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0 && status_of(child) == 0);
  }
  if (is(way, "system")) {
    /* NOLINTNEXTLINE(bugprone-command-processor): this is one of the ways under test. */
    CHECK(setenv("SELF", self, 1) == 0 && system("\"$SELF\" list") == 0);
  }
}

static void* start_children(void* self) {
  for (int round = 0; round < 200; ++round) start_child("posix_spawn", self);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const char* work = argv[1];
  if (is(work, "list")) return list_ignored();
  for (int index = 0; index < 7; ++index) signal(fatal[index], SIG_IGN);
  start_child(work, argv[0]);
  if (is(work, "two_threads")) {
    const pthread_t other = start_thread_with(mib, start_children, argv[0]);
    start_children(argv[0]);
    join(other);
  }
  for (int index = 0; index < 7; ++index) raise(fatal[index]), kill(getpid(), fatal[index]);
  if (strstr(work, "fault") != NULL) fault();
  if (is(work, "abort")) abort();
  return list_ignored();
}
