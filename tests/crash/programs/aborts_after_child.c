/* aborts_after_child WAY: dies of SIGABRT after its child has. That is a second crash, unless it
 * passes the first one on. */
#include "subject.h"

FRAME void child_gives_up(void) { abort(); }

FRAME void parent_gives_up(const char* way) {
  if (is(way, "abort")) abort();
  if (is(way, "abort_with_reset")) signal(SIGABRT, SIG_DFL), abort();
  if (is(way, "pthread_kill")) signal(SIGABRT, SIG_DFL), pthread_kill(pthread_self(), SIGABRT);
  if (is(way, "watchdog_and_handler")) signal(SIGABRT, raise_again);
  if (is(way, "watchdog") || is(way, "watchdog_and_handler")) {
    const pthread_t stuck = start_thread_with(mib, idle, NULL);
    pthread_kill(stuck, SIGABRT);
    join(stuck);
  }
  /* Longer than a wrapper is given to pass a signal on. */
  usleep(600 * 1000);
  if (is(way, "late_with_reset")) signal(SIGABRT, SIG_DFL);
  if (is(way, "late_with_one_shot")) set_handler(SIGABRT, raise_again, SA_RESETHAND);
  raise(SIGABRT);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  const pid_t child = fork();
  if (child == 0) child_gives_up();
  CHECK(status_of(child) == 128 + SIGABRT);
  parent_gives_up(argv[1]);
  return 0;
}
