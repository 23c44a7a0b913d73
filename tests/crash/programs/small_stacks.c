/* small_stacks WORK: does that in a handler on an alternate stack of 8 KiB, or beside one. */
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#include "subject.h"

#include <setjmp.h>

enum { small = 8 * kib };

static const char* work;
static sigjmp_buf recovery;
static int arrived[2];
static int released[2];

FRAME void on_small_stack(int number) {
  char* arguments[] = {"echo", "restarted", NULL};
  if (is(work, "execve")) execve("/bin/echo", arguments, environ);
  if (is(work, "execlp")) execlp("echo", "echo", "restarted", NULL);
  if (is(work, "jump")) siglongjmp(recovery, number);
  char byte = 0;
  CHECK(write(arrived[1], &byte, 1) == 1 && read(released[0], &byte, 1) == 1);
}

static void* take_signal(void* unused) {
  set_alternate_stack(small);
  raise(SIGUSR2);
  return unused;
}

/* SIGWINCH does nothing unless it is the dump signal. */
static void beside_handler(void) {
  char byte = 0;
  CHECK(pipe(arrived) == 0 && pipe(released) == 0);
  const pthread_t neighbour = start_thread_with(mib, take_signal, NULL);
  CHECK(read(arrived[0], &byte, 1) == 1);
  if (is(work, "crash")) fault();
  raise(SIGWINCH);
  CHECK(write(released[1], &byte, 1) == 1);
  join(neighbour);
}

/* A fortified jump to a lower address is allowed only from an alternate stack. */
FRAME void jump_down(void) {
  if (sigsetjmp(recovery, 1) == 0) raise(SIGUSR2);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  work = argv[1];
  set_handler(SIGUSR2, on_small_stack, SA_ONSTACK);
  char above[2 * small];
  if (is(work, "jump")) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof above}, NULL) == 0);
    jump_down();
  } else if (is(work, "crash") || is(work, "dump")) {
    beside_handler();
  } else {
    take_signal(NULL);
  }
  say("done\n");
  return 0;
}
