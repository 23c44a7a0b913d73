/* waits_with_mask CALL WHEN: prints the mask of an SA_ONSTACK handler that ends a wait in that
 * call. Its signal is pending before, or comes during the wait. */
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#include "subject.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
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

static atomic_int is_about_to_wait;

static void* interrupt_when_asleep(void* sleeper) {
  while (!is_about_to_wait) usleep(100);
  while (!is_main_asleep()) usleep(100);
  pthread_kill((pthread_t)sleeper, SIGUSR1);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  const int is_pending = is(argv[2], "before");
  set_handler(SIGUSR1, print_mask, SA_ONSTACK);
  sigset_t outside;
  sigset_t inside;
  sigemptyset(&outside);
  if (is_pending) sigaddset(&outside, SIGUSR1);
  sigaddset(&outside, SIGTERM);
  sigemptyset(&inside);
  sigaddset(&inside, SIGUSR2);
  CHECK(sigprocmask(SIG_SETMASK, &outside, NULL) == 0);
  if (is_pending) raise(SIGUSR1);
  if (!is_pending) start_thread_with(mib, interrupt_when_asleep, (void*)pthread_self());
  is_about_to_wait = 1;
  CHECK(wait_in(argv[1], &inside) == -1 && (errno == EINTR || errno == ENOSYS));
  print_mask(0);
  return 0;
}
