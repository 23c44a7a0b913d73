/* slow_to_end WAIT: a worker faults, and its handler exits by way of a slow clean-up that needs
 * signals. Meanwhile the main thread waits in that way, and would end the program well. */
#include "subject.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const char* way;
static volatile int ticks;
static volatile int is_asked_to_stop;
static volatile int has_stopped;

static void tick(int number) { ticks += number == SIGALRM; }

static void ask_to_stop(int number) { is_asked_to_stop = number; }

/* Longer than the other threads stay stopped after a report. */
static void clean_up(void) {
  if (is(way, "until_signal")) {
    kill(getpid(), SIGTERM);
    while (!has_stopped) usleep(1000);
  }
  for (const int first = ticks; ticks < first + 300;) usleep(1000);
  say("cleaned up\n");
}

static void end_badly(int number) { exit(number); }

static void change_mask(int how, int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  pthread_sigmask(how, &one, NULL);
}

FRAME void* work(void* unused) {
  for (int seen = 0; seen < 10; usleep(1000)) seen = is_main_asleep() ? seen + 1 : 0;
  /* Or this thread could take the signal that is to wake the other. */
  change_mask(SIG_BLOCK, SIGTERM);
  change_mask(SIG_UNBLOCK, SIGALRM);
  ualarm(2000, 2000);
  fault();
  return unused;
}

#ifdef __x86_64__
/* Takes the call's number from below the stack pointer, with other numbers above it. */
FRAME void pause_by_number_on_stack(void) {
  volatile long others[128];
  for (int index = 0; index < 128; ++index) others[index] = SYS_getpid;
  __asm__ volatile(
      "sub $128, %%rsp; movq %0, -8(%%rsp); mov -8(%%rsp), %%rax; syscall; add $128, %%rsp"
      :
      : "i"(SYS_pause), "m"(others)
      : "rax", "rcx", "r11", "memory");
}
#endif

int main(int argc, char** argv) {
  CHECK(argc == 2 && atexit(clean_up) == 0);
  signal(SIGSEGV, end_badly);
  signal(SIGALRM, tick);
  signal(SIGTERM, ask_to_stop);
  way = argv[1];
  change_mask(SIG_BLOCK, SIGALRM);
  install_if_linked();
  start_thread_with(mib, work, NULL);
  if (is(way, "pause")) pause();
  if (is(way, "sleep")) sleep(60);
  if (is(way, "poll")) poll(NULL, 0, -1);
  if (is(way, "epoll_wait")) epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
  if (is(way, "splice")) {
    int from[2];
    int to[2];
    const struct timeval minute = {60, 0};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, from) == 0 && pipe(to) == 0);
    CHECK(setsockopt(from[0], SOL_SOCKET, SO_RCVTIMEO, &minute, sizeof minute) == 0);
    splice(from[0], NULL, to[1], NULL, 1, 0);
  }
#ifdef __x86_64__
  if (is(way, "number_on_stack")) pause_by_number_on_stack();
#endif
  if (is(way, "until_signal")) {
    while (!is_asked_to_stop) pause();
    for (has_stopped = 1;;) pause();
  }
  if (is(way, "without_proc")) {
    /* Root could read /proc all the same. */
    CHECK(getuid() == 0 ? setuid(65534) == 0 : prctl(PR_SET_DUMPABLE, 0) == 0);
    pause();
  }
  _exit(0);
}
