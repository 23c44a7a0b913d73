/* on_own_stack WORK KIB: has a SIGSEGV handler on an alternate stack of that size. */
#include "subject.h"

#include <ucontext.h>

static const char* work;
static char* guarded;

FRAME void handle(int number, siginfo_t* info, void* context) {
  if (is(work, "overflow")) descend(100);
  static int turn;
  if (is(work, "refault_in_turn") && ++turn % 2 == 0) *nowhere = 2;
  if (strstr(work, "refault")) fault();
  const stack_t* shown = &((ucontext_t*)context)->uc_stack;
  const size_t depth = (char*)&number - (char*)shown->ss_sp;
  say(depth < shown->ss_size ? "on the stack that the context shows\n" : "elsewhere\n");
  CHECK(info->si_addr == guarded && mprotect(guarded, 1, PROT_WRITE) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  work = argv[1];
  guarded = map(1, PROT_NONE);
  set_alternate_stack(atol(argv[2]) * kib);
  const int flags = SA_SIGINFO | SA_ONSTACK | (strstr(work, "refault") ? SA_NODEFER : 0);
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handle, .sa_flags = flags}, 0) == 0);
  if (is(work, "look")) {
    *(volatile char*)guarded = 1;
  } else {
    fault();
  }
  return 0;
}
