/* Has a signal handler that faults, or that cannot run. With LINKED, ours is installed after it. */
#include "subject.h"

#include <setjmp.h>

static sigjmp_buf after_probe;
static volatile sig_atomic_t is_probing;

FRAME void faulting_handler(int number) {
  (void)number;
  say("handling\n");
  fault();
}

FRAME void quiet_handler(int number) {
  say("handling\n");
  _exit(number);
}

/* Overwrites whatever the handler of the probe's fault left on the stack. */
FRAME void scribble(void) {
  volatile char frame[32 * kib];
  for (size_t index = 0; index < sizeof frame; ++index) frame[index] = 0x5a;
}

FRAME void probing_handler(int number) {
  if (is_probing) siglongjmp(after_probe, 1);
  is_probing = 1;
  if (sigsetjmp(after_probe, 1) == 0) nowhere[1000] = 1;
  is_probing = 0;
  scribble();
  say("probed\n");
  signal(number, SIG_DFL);
  raise(number);
}

static void set_masked_handler(int number) {
  struct sigaction action = {.sa_handler = faulting_handler};
  sigfillset(&action.sa_mask);
  CHECK(sigaction(number, &action, NULL) == 0);
}

static void suspend_with_full_mask(void) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  sigprocmask(SIG_BLOCK, &mask, NULL);
  raise(SIGUSR1);
  sigfillset(&mask);
  sigdelset(&mask, SIGUSR1);
  sigsuspend(&mask);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const char* kind = argv[1];
  if (is(kind, "masked")) set_masked_handler(SIGUSR1);
  if (is(kind, "suspended")) set_handler(SIGUSR1, faulting_handler, 0);
  if (is(kind, "probing")) set_handler(SIGSEGV, probing_handler, SA_NODEFER);
  if (is(kind, "faulting")) set_handler(SIGSEGV, faulting_handler, 0);
  if (is(kind, "faulting_masked")) set_masked_handler(SIGSEGV);
  if (is(kind, "stackless")) set_handler(SIGSEGV, quiet_handler, 0);
  if (is(kind, "stackless_onstack")) set_handler(SIGSEGV, quiet_handler, SA_ONSTACK);
  install_if_linked();

  if (is(kind, "masked")) raise(SIGUSR1);
  if (is(kind, "suspended")) suspend_with_full_mask();
  if (strstr(kind, "stackless") != NULL) descend(100);
  fault();
  return 0;
}
