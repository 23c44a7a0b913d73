/* Aborts on finding that its child has: a second crash, not the first one passed on. */
#include "subject.h"

FRAME void child_gives_up(void) { abort(); }
FRAME void parent_gives_up(void) { abort(); }

int main(void) {
  install_if_linked();
  const pid_t child = fork();
  if (child == 0) child_gives_up();
  CHECK(status_of(child) == 128 + SIGABRT);
  parent_gives_up();
  return 0;
}
