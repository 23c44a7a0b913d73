/* Starts children that change their own signal state, and checks that its own is as it was. */
#include "subject.h"

#include <setjmp.h>

static sigjmp_buf recovery;
static volatile int is_done;

static void recover(int number) { siglongjmp(recovery, number); }

static void* survive_fault(void* unused) {
  if (sigsetjmp(recovery, 1) == 0) fault();
  return unused;
}

static void* nothing(void* unused) { return unused; }

static void* by_fork(void* unused) {
  const pid_t child = fork();
  if (child == 0) {
    survive_fault(NULL);
    join(start_thread_with(mib, survive_fault, NULL));
    signal(SIGSEGV, SIG_DFL);
    _exit(7);
  }
  CHECK(status_of(child) == 7);
  return survive_fault(unused);
}

/* As shells and language runtimes do, though POSIX allows none of it. */
static void reset_and_exec(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  for (int number = 1; number < 32; ++number) signal(number, SIG_DFL);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  set_limit(RLIMIT_AS, 1024L * mib);
  execl("/bin/true", "true", NULL);
  _exit(1);
}

static long mapped_pages(void) {
  char text[kib] = "";
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(file != NULL && fgets(text, sizeof text, file) != NULL && fclose(file) == 0);
  return atol(text);
}

static void by_vfork(void) {
  const char* own_stack = set_alternate_stack(16 * kib);
  const long pages = mapped_pages();
  const pid_t child = vfork();
  if (child == 0) reset_and_exec();
  CHECK(status_of(child) == 0 && mapped_pages() == pages);
  stack_t stack;
  CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == own_stack);
  sigset_t mask;
  CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGSEGV));
  survive_fault(NULL);
}

/* A lock that one of these calls held at the fork would hang the child. */
static void* keep_busy(void* unused) {
  while (!is_done) {
    set_handler(SIGSEGV, recover, SA_ONSTACK);
    join(start_thread_with(mib, nothing, NULL));
  }
  return unused;
}

static void while_busy(void) {
  const pthread_t thread = start_thread_with(mib, keep_busy, NULL);
  for (int round = 0; round < 200; ++round) by_fork(NULL);
  is_done = 1;
  join(thread);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  set_handler(SIGSEGV, recover, SA_ONSTACK);
  if (is(argv[1], "fork")) by_fork(NULL);
  if (is(argv[1], "worker")) join(start_thread_with(mib, by_fork, NULL));
  if (is(argv[1], "vfork")) by_vfork();
  if (is(argv[1], "busy")) while_busy();
  say("done\n");
  return 0;
}
