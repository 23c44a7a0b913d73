/* waits_with_mask CALL: prints the mask of an SA_ONSTACK handler that ends a wait in that call. */
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#include "subject.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

static void print_mask(int number) {
  sigset_t mask;
  CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
  printf("signal %d, blocked:", number);
  for (int other = 1; other < 32; ++other) {
    if (sigismember(&mask, other)) printf(" %d", other);
  }
  printf("\n");
}

static int wait_in(const char* call, const sigset_t* mask) {
  /* The call is checked at run time only if the compiler does not know the count. */
  const volatile nfds_t count = 1;
  struct pollfd none = {.fd = -1};
  struct epoll_event event;
  if (is(call, "sigsuspend")) return sigsuspend(mask);
  if (is(call, "ppoll")) return ppoll(&none, 1, NULL, mask);
  if (is(call, "fortified_ppoll")) return ppoll(&none, count, NULL, mask);
  return epoll_pwait2(epoll_create1(0), &event, 1, NULL, mask);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  set_handler(SIGUSR1, print_mask, SA_ONSTACK);
  sigset_t outside;
  sigset_t inside;
  sigemptyset(&outside);
  sigaddset(&outside, SIGUSR1);
  sigaddset(&outside, SIGTERM);
  sigemptyset(&inside);
  sigaddset(&inside, SIGUSR2);
  CHECK(sigprocmask(SIG_SETMASK, &outside, NULL) == 0);
  raise(SIGUSR1);
  CHECK(wait_in(argv[1], &inside) == -1 && (errno == EINTR || errno == ENOSYS));
  print_mask(0);
  return 0;
}
