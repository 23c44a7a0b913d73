/* sandboxed RULE WAY WORK: forbids a system call that it never makes, and then goes to work. */
#include "subject.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

static sigjmp_buf recovery;
static int is_allocation_slow;

/* glibc calls this in the middle of starting a thread. */
void* calloc(size_t count, size_t size) {
  if (is_allocation_slow) {
    is_allocation_slow = 0;
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 30; clock() < end;) {
    }
  }
  void* block = reallocarray(NULL, count, size);
  return block != NULL ? memset(block, 0, count * size) : NULL;
}

static void forbid(unsigned call, unsigned penalty, const char* way) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, penalty),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  if (is(way, "prctl")) {
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  } else {
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
  }
}

static void recover(int number) { siglongjmp(recovery, number); }

static void handle_faults(void) {
  set_handler(SIGSEGV, recover, SA_ONSTACK);
  for (volatile int round = 0; round < 3; ++round) {
    if (sigsetjmp(recovery, 1) == 0) fault();
  }
  signal(SIGSEGV, SIG_DFL);
}

static void* wait_at(void* barrier) {
  if (barrier != NULL) pthread_barrier_wait(barrier);
  return NULL;
}

static void* wait_twice_at(void* barrier) {
  wait_at(barrier);
  return wait_at(barrier);
}

static void start_threads(void) {
  for (int round = 0; round < 3; ++round) join(start_thread_with(mib, wait_at, NULL));
}

int main(int argc, char** argv) {
  CHECK(argc >= 4);
  const char* work = argv[3];
  pthread_barrier_t stage;
  pthread_barrier_init(&stage, NULL, 2);
  pthread_t older = 0;
  if (is(work, "older_thread") || is(work, "crash"))
    older = start_thread_with(mib, wait_twice_at, &stage), wait_at(&stage);
  /* This one has most likely not run yet when the filter comes. */
  if (is(work, "starting_thread")) older = start_thread_with(mib, wait_at, &stage);

  if (is(argv[1], "sigaltstack")) forbid(SYS_sigaltstack, SECCOMP_RET_KILL_PROCESS, argv[2]);
  if (is(argv[1], "getpid")) forbid(SYS_getpid, SECCOMP_RET_TRAP, argv[2]);

  if (is(argv[1], "openat")) forbid(SYS_openat, SECCOMP_RET_KILL_PROCESS, argv[2]);
  if (is(argv[1], "tgkill")) forbid(SYS_tgkill, SECCOMP_RET_KILL_PROCESS, argv[2]);
  if (is(argv[1], "clock_gettime")) forbid(SYS_clock_gettime, SECCOMP_RET_TRAP, argv[2]);
  if (is(argv[1], "rt_sigaction")) forbid(SYS_rt_sigaction, SECCOMP_RET_KILL_PROCESS, argv[2]);
  if (is(argv[1], "rt_sigreturn")) forbid(SYS_rt_sigreturn, SECCOMP_RET_KILL_PROCESS, argv[2]);

  if (is(work, "command")) CHECK(execv(argv[4], argv + 4) == 0);
  if (is(work, "crash")) fault();
  is_allocation_slow = is(work, "slow_threads") || is(work, "both");
  if (is(work, "threads") || is_allocation_slow) start_threads();
  if (is(work, "faults") || is(work, "both")) handle_faults();
  if (older != 0) wait_at(&stage), join(older);
  if (is(work, "fork")) {
    const pid_t child = fork();
    if (child == 0) start_threads(), _exit(0);
    CHECK(status_of(child) == 0);
  }
  /* NOLINTBEGIN(bugprone-command-processor): these are under test. */
  if (is(work, "system")) CHECK(system("echo from the shell") == 0);
  if (is(work, "popen")) CHECK(pclose(popen("echo from the shell", "w")) == 0);
  /* NOLINTEND(bugprone-command-processor) */
  if (is(work, "exec")) CHECK(execl(argv[0], argv[0], "inherited", "", "both", NULL) == 0);
  say("done\n");
  return 0;
}
