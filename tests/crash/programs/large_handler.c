/* large_handler WORK: its SIGSEGV handler takes half of its alternate stack, and faults in turn. */
#include "subject.h"

#include <setjmp.h>

static const char* work;
static char* guarded;
static sigjmp_buf recovery;
static sigjmp_buf retry;
static volatile int is_probing;

FRAME void probe(size_t depth) {
  volatile char frame[depth];
  frame[0] = 1;
  is_probing = frame[0];
  if (sigsetjmp(recovery, 1) == 0) fault();
  is_probing = 0;
}

FRAME void use_stack(void) {
  volatile char buffer[36 * kib];
  buffer[0] = 1;
  if (is(work, "refault")) fault();
  probe(buffer[0]);
  if (is(work, "probe")) probe(4 * kib);
}

static void handle(int number) {
  if (is_probing) siglongjmp(recovery, number);
  use_stack();
  if (is(work, "jump")) siglongjmp(retry, number);
  CHECK(mprotect(guarded, 1, PROT_WRITE) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  work = argv[1];
  guarded = map(1, PROT_NONE);
  char* stack = map(128 * kib, PROT_NONE) + 64 * kib;
  CHECK(mprotect(stack, 64 * kib, PROT_READ | PROT_WRITE) == 0);
  /* The code that faults then runs just below it, as it would after an overflow. */
  char local[64 * kib];
  if (is(work, "jump")) stack = local;
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 64 * kib}, NULL) == 0);
  set_handler(SIGSEGV, handle, SA_ONSTACK | SA_NODEFER);
  static volatile int tries;
  sigsetjmp(retry, 1);
  if (++tries < 4) *(volatile char*)guarded = 1;
  say("done\n");
  return 0;
}
