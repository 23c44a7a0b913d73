/* gives_up WAY: faults, and has a handler that ends the process in that way. */
#include "subject.h"

#include <err.h>

static const char* way;

FRAME void end_process(int number) {
  if (is(way, "errx")) errx(5, "signal %d", number);
  if (is(way, "raise")) raise(SIGTERM);
  if (is(way, "killpg")) killpg(getpgrp(), SIGKILL);
  if (is(way, "exec")) execlp("echo", "echo", "restarted", NULL);
  _exit(6);
}

static void ignore(int number) { (void)number; }

/* Each differs in its mask. */
static void set_many_actions(void) {
  for (int count = 0; count < 600; ++count) {
    struct sigaction action = {.sa_handler = ignore};
    for (int bit = 0; bit < 10; ++bit) {
      if (count >> bit & 1) sigaddset(&action.sa_mask, SIGRTMIN + bit);
    }
    CHECK(sigaction(SIGBUS, &action, NULL) == 0);
  }
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  way = argv[1];
  /* So that `killpg` reaches no other process. */
  CHECK(getpgrp() == getpid() || setpgid(0, 0) == 0);
  if (is(way, "after_many_actions")) set_many_actions();
  set_handler(SIGSEGV, end_process, 0);
  fault();
  return 0;
}
