/* Goes through the functions that both a sanitizer and the crash handler wrap. */
#include "subject.h"

#include <spawn.h>

static void handle(int number) { say(number == SIGTRAP ? "trapped\n" : "signalled\n"); }

static void* work(void* unused) { return unused; }

int main(void) {
  set_handler(SIGUSR1, handle, SA_ONSTACK);
  set_handler(SIGTRAP, handle, 0);
  for (int round = 0; round < 20; ++round) join(start_thread_with(4 * mib, work, NULL));
  raise(SIGUSR1);
  raise(SIGTRAP);

  /* The memory sanitizer must learn that these results have been written. */
  sigset_t mask;
  sigfillset(&mask);
  CHECK(sigprocmask(SIG_BLOCK, &mask, NULL) == 0);
  join(start_thread_with(4 * mib, work, NULL));
  sigset_t current;
  CHECK(sigprocmask(SIG_BLOCK, NULL, &current) == 0 && sigismember(&current, SIGINT));
  struct sigaction action;
  CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == handle);
  pid_t child;
  int status;
  char* arguments[] = {"true", NULL};
  CHECK(posix_spawnp(&child, "true", NULL, NULL, arguments, environ) == 0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  say("done\n");
  return 0;
}
