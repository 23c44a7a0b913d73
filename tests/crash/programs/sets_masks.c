/* sets_masks WAY: blocks or unblocks the faults in an unusual way, and then faults. */
#include "subject.h"

#include <setjmp.h>
#include <sys/syscall.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

FRAME void faulting_handler(int number) {
  (void)number;
  fault();
}

static void* probe(void* unused) {
  if (sigsetjmp(recovery, 1) == 0) fault();
  say("recovered\n");
  return unused;
}

static sigset_t all_but_faults(void) {
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  sigset_t mask;
  sigfillset(&mask);
  for (int index = 0; index < 6; ++index) sigdelset(&mask, faults[index]);
  return mask;
}

static void probe_in_thread_with(sigset_t mask) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setsigmask_np(&attributes, &mask) == 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, &attributes, probe, NULL) == 0);
  join(thread);
}

/* The jump leaves SIGSEGV blocked, as it was in the handler. */
static void unblock_after_jumps(void) {
  const int bit = 1 << (SIGSEGV - 1);
  for (volatile int round = 0; round < 3; ++round) {
    if (sigsetjmp(recovery, 0) == 0) fault();
    const int mask = siggetmask();
    printf("%#x, then %#x\n", mask, sigsetmask(mask & ~bit));
  }
}

static void fault_in_context_with(sigset_t mask) {
  ucontext_t context;
  CHECK(getcontext(&context) == 0);
  context.uc_stack = (stack_t){.ss_sp = map(mib, PROT_READ | PROT_WRITE), .ss_size = mib};
  context.uc_sigmask = mask;
  makecontext(&context, fault, 0);
  setcontext(&context);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const char* way = argv[1];
  const sigset_t most = all_but_faults();
  sigset_t all;
  sigfillset(&all);
  if (is(way, "attributes")) {
    set_handler(SIGSEGV, recover, 0);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    return probe_in_thread_with(most), 0;
  }
  if (is(way, "sigsetmask")) return set_handler(SIGSEGV, recover, 0), unblock_after_jumps(), 0;

  if (is(way, "sigblock")) sigblock(~0);
  if (is(way, "sighold")) sighold(SIGSEGV);
  if (is(way, "syscall")) CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8) == 0);
  if (is(way, "context")) fault_in_context_with(all);
  if (is(way, "in_handler")) {
    set_handler(SIGSEGV, faulting_handler, 0);
    CHECK(sigprocmask(SIG_SETMASK, &most, NULL) == 0);
  }
  fault();
  return 0;
}
