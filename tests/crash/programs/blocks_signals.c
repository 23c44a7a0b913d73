/* blocks_signals WAY MASK: is sent each fatal signal while it is blocked, and takes it later. */
#include "subject.h"

#include <errno.h>
#include <sys/signalfd.h>

static volatile sig_atomic_t taken;

static void take(int number) { taken = number; }

static int is_pending(int number) {
  sigset_t pending;
  CHECK(sigpending(&pending) == 0);
  return sigismember(&pending, number);
}

static void send_and_take(int number, const char* way, int blocks_all) {
  sigset_t only;
  sigset_t all;
  sigset_t former;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigfillset(&all);
  if (is(way, "unblock") || is(way, "sigsuspend")) set_handler(number, take, 0);
  CHECK(sigprocmask(SIG_BLOCK, blocks_all ? &all : &only, &former) == 0);
  CHECK(kill(getpid(), number) == 0);
  CHECK(taken != number && is_pending(number));

  if (is(way, "sigwait")) taken = sigwaitinfo(&only, NULL);
  if (is(way, "sigsuspend")) {
    sigdelset(&all, number);
    CHECK(sigsuspend(&all) == -1 && errno == EINTR);
  }
  if (is(way, "signalfd")) {
    struct signalfd_siginfo info;
    CHECK(read(signalfd(-1, &only, 0), &info, sizeof info) == sizeof info);
    taken = info.ssi_signo;
  }
  if (is(way, "ignore")) signal(number, SIG_IGN);
  CHECK(sigprocmask(SIG_SETMASK, &former, NULL) == 0);
  printf("sent %d, took %d, pending %d\n", number, taken, is_pending(number));
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  for (int index = 0; index < 7; ++index) send_and_take(fatal[index], argv[1], is(argv[2], "all"));
  return 0;
}
