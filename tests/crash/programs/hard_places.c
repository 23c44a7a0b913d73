/* Crashes where what the handler has noted of the process is no longer true. */
#include "subject.h"

#include <fcntl.h>

static void leave(int number) { _exit(number); }

/* NOLINTBEGIN(bugprone-unsafe-functions): vfork is what is under test. */
FRAME void in_vfork_child(void) {
  set_handler(SIGSEGV, leave, 0);
  const pid_t child = vfork();
  if (child == 0) fault();
  _exit(status_of(child));
}

FRAME void after_redirected_children(void) {
  for (int count = 0; count < 20; ++count) {
    const int file = fileno(tmpfile());
    if (vfork() == 0) close(STDERR_FILENO), dup2(file, STDERR_FILENO), _exit(0);
  }
  fault();
}
/* NOLINTEND(bugprone-unsafe-functions) */

FRAME void* overflow(void* unused) {
  descend(100);
  return unused;
}

/* Doubling the pool of alternate stacks for the last thread would pass the limit. */
static void with_locked_memory(void) {
  set_limit(RLIMIT_MEMLOCK, 8 * mib);
  if (getuid() == 0) CHECK(setuid(65534) == 0);
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  for (int count = 0; count < 31; ++count) start_thread_with(128 * kib, idle, NULL);
  join(start_thread_with(128 * kib, overflow, NULL));
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (is(argv[1], "vfork_child")) in_vfork_child();
  if (is(argv[1], "redirected_children")) after_redirected_children();
  if (is(argv[1], "locked_memory")) with_locked_memory();
  return 0;
}
