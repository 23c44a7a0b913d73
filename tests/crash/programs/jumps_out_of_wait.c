/* Leaves pselect by siglongjmp, and later prints the mask of a handler that ends another call. */
#include "subject.h"

#include <setjmp.h>
#include <sys/select.h>
#include <sys/time.h>

static sigjmp_buf after_wait;
static volatile sig_atomic_t term_is_blocked = -1;

static void jump_out(int number) { siglongjmp(after_wait, number); }

static void note_mask(int number) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  if (number == SIGALRM) term_is_blocked = sigismember(&mask, SIGTERM);
}

int main(void) {
  sigset_t none;
  sigemptyset(&none);
  sigset_t blocked = none;
  sigaddset(&blocked, SIGUSR1);
  sigaddset(&blocked, SIGTERM);
  CHECK(sigprocmask(SIG_SETMASK, &blocked, NULL) == 0);
  set_handler(SIGUSR1, jump_out, 0);
  set_handler(SIGALRM, note_mask, SA_ONSTACK);
  raise(SIGUSR1);
  if (sigsetjmp(after_wait, 1) == 0) pselect(0, NULL, NULL, NULL, NULL, &none);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL) == 0);
  pause();
  printf("SIGTERM blocked: %d\n", term_is_blocked);
  return 0;
}
