/* computes WORK: does things that a profiler's signals could disturb, for long enough to get many.
 */
#include "../../sampling/programs/spin.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

SPINNER(compute)

static volatile sig_atomic_t arrivals[NSIG];
static _Atomic int has_begun;
static _Atomic int is_over;

static void note_arrival(int number) { ++arrivals[number]; }

static void own_timers(void) {
  set_handler(SIGPROF, note_arrival, 0);
  set_handler(SIGVTALRM, note_arrival, 0);
  set_handler(SIGRTMIN, note_arrival, 0);
  const struct itimerval often = {{0, 20000}, {0, 20000}};
  struct itimerval former;
  CHECK(setitimer(ITIMER_PROF, &often, &former) == 0 && former.it_interval.tv_usec == 0);
  CHECK(setitimer(ITIMER_VIRTUAL, &often, NULL) == 0);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
  timer_t timer;
  CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 20000000}, {0, 20000000}}, NULL) == 0);
  compute(300);
  for (const int* number = (const int[]){SIGPROF, SIGVTALRM, SIGRTMIN, 0}; *number != 0; ++number)
    CHECK(arrivals[*number] >= 4 && arrivals[*number] <= 40);
}

static void* compute_until_over(void* unused) {
  for (has_begun = 1; !is_over;) compute(1);
  return unused;
}

/* None of these calls is made again after a handler. */
static void waits(void) {
  const pthread_t other = start_thread_with(mib, compute_until_over, NULL);
  const int set = epoll_create1(0);
  struct epoll_event event;
  for (int round = 0; round < 100; ++round) {
    compute(1);
    CHECK(poll(NULL, 0, 1) == 0 && epoll_wait(set, &event, 1, 1) == 0);
    for (int nap = 0; nap < 10; ++nap) CHECK(usleep(1) == 0);
  }
  is_over = 1;
  join(other);
}

static void long_reads(void) {
  enum { size = 32 * mib };
  char* buffer = map(size, PROT_READ | PROT_WRITE);
  FILE* zeros = fopen("/dev/zero", "r");
  CHECK(zeros != NULL);
  for (int round = 0; round < 10; ++round) CHECK(read(fileno(zeros), buffer, size) == size);
  fclose(zeros);
}

/* glibc does this with the signal that the timers send. */
static void changes_user(void) {
  const pthread_t other = start_thread_with(mib, compute_until_over, NULL);
  for (int round = 0; round < 100; ++round) compute(1), CHECK(setuid(getuid()) == 0);
  is_over = 1;
  join(other);
}

static void keeps_errno(void) {
  errno = ELOOP;
  compute(50);
  CHECK(errno == ELOOP);
}

static void* open_and_close(void* unused) {
  while (!is_over) dlclose(dlopen("libm.so.6", RTLD_NOW));
  return unused;
}

static void libraries(void) {
  const pthread_t other = start_thread_with(mib, open_and_close, NULL);
  for (const long end = cpu_microseconds() + 200000; cpu_microseconds() < end;)
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
  is_over = 1;
  join(other);
}

static void* end_at_once(void* unused) { return unused; }

static void few_queued_signals(void) {
  set_limit(RLIMIT_SIGPENDING, 2000);
  for (int round = 0; round < 3000; ++round) join(start_thread_with(mib, end_at_once, NULL));
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
}

static void resets_signals(void) {
  const unsigned long default_action[4] = {0};
  for (int number = 1; number < NSIG; ++number)
    syscall(SYS_rt_sigaction, number, default_action, NULL, 8);
  compute(50);
}

static void resets_signals_after_vfork(void) {
  const pthread_t other = start_thread_with(mib, compute_until_over, NULL);
  /* NOLINTNEXTLINE(bugprone-unsafe-functions): it is under test. */
  const pid_t child = vfork();
  if (child == 0) resets_signals(), _exit(0);
  CHECK(status_of(child) == 0 && setuid(getuid()) == 0);
  is_over = 1;
  join(other);
}

static void compute_and_wait(int number) {
  compute(20);
  sigset_t none;
  sigemptyset(&none);
  CHECK(ppoll(NULL, 0, &(struct timespec){0, number}, &none) == 0);
}

/* Unlike `sigfillset`, these two name the signals that the C library reserves. */
static void full_masks(void) {
  struct sigaction action = {.sa_handler = compute_and_wait};
  memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &action.sa_mask, NULL, 8) == 0);
  compute_and_wait(1);
}

/* It knows that no signal will come. */
static void reuses_alternate_stack(void) {
  enum { size = 128 * kib };
  char* stack = set_alternate_stack(size);
  memset(stack, 7, size);
  compute(30);
  CHECK(stack[0] == 7 && memcmp(stack, stack + 1, size - 1) == 0 && munmap(stack, size) == 0);
  compute(30);
}

/* All else ends the process. */
static void sandbox(int allows_handlers, int flags) {
#define ALLOW(call) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      ALLOW(SYS_write),
      ALLOW(SYS_exit_group),
      ALLOW(SYS_clock_gettime),
      ALLOW(SYS_seccomp),
      ALLOW(allows_handlers ? SYS_rt_sigreturn : SYS_write),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (flags != 0) {
    start_thread_with(mib, compute_until_over, NULL);
    while (!has_begun) usleep(1000);
  }
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) == 0);
  compute(100);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const char* work = argv[1];
  if (is(work, "own_timers")) own_timers();
  if (is(work, "waits")) waits();
  if (is(work, "long_reads")) long_reads();
  if (is(work, "changes_user")) changes_user();
  if (is(work, "keeps_errno")) keeps_errno();
  if (is(work, "libraries")) libraries();
  if (is(work, "few_queued_signals")) few_queued_signals();
  if (is(work, "resets_signals")) resets_signals();
  if (is(work, "resets_signals_after_vfork")) resets_signals_after_vfork();
  if (is(work, "full_masks")) full_masks();
  if (is(work, "reuses_alternate_stack")) reuses_alternate_stack();
  if (is(work, "sandbox")) sandbox(1, 0);
  if (is(work, "shared_sandbox")) sandbox(1, SECCOMP_FILTER_FLAG_TSYNC);
  if (is(work, "no_handlers")) sandbox(0, 0);
  if (is(work, "no_handlers_at_all")) sandbox(0, SECCOMP_FILTER_FLAG_TSYNC);
  say("done\n");
  _exit(0);
}
