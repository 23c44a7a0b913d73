/* Stops at each instruction of a lazily bound call on AArch64, from its entry in the PLT through
   the loader's resolver. Every trace must be the caller's. Prints how many stops there were. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

static const uint32_t breakpoint = 0xd4200000, branch_to_register = 0xd61f0000;

static struct trace expected;
static uint32_t* volatile stop;
static volatile uint32_t replaced;
static const void* callee;
static volatile int stops;

/* It calls nothing that is still unbound once the breakpoint is in place. */
static void replace(uint32_t* place, uint32_t instruction) {
  const uintptr_t page_size = (uintptr_t)getpagesize();
  void* page = (void*)((uintptr_t)place & -page_size);
  CHECK(mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
  __builtin___clear_cache((char*)place, (char*)(place + 1));
  replaced = *place;
  *place = instruction;
  __builtin___clear_cache((char*)place, (char*)(place + 1));
}

static void on_stop(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  const uint32_t instruction = replaced;
  replace(stop, instruction);
  if (stops++ != 0) {
    struct trace trace;
    capture_context(&trace, context);
    /* The first of `expected` is in the caller too, at another call. */
    if (trace.count != expected.count + 1 ||
        memcmp(trace.addresses + 2, expected.addresses + 1,
               (expected.count - 1) * sizeof(uintptr_t)) != 0) {
      unspool_print(STDERR_FILENO, trace.addresses, trace.count, &trace.walk);
      fail(__FILE__, __LINE__, "the trace is the caller's");
    }
  }
  if (stops == 1) {
    stop += (int32_t)(instruction << 6) >> 6;
  } else if ((instruction & ~(31U << 5)) == branch_to_register) {
    stop = (uint32_t*)((ucontext_t*)context)->uc_mcontext.regs[instruction >> 5 & 31];
  } else {
    ++stop;
  }
  if (stop != callee) replace(stop, breakpoint);
}

extern uint32_t the_call[] __attribute__((visibility("hidden")));

FRAME void call_lazily(void) {
  CAPTURE(&expected);
  replace(stop = the_call, breakpoint);
  __asm__ volatile("the_call: bl getppid" ::
                       : "x0", "x1", "x8", "x9", "x16", "x17", "x30", "memory");
}

int main(void) {
  callee = dlsym(RTLD_DEFAULT, "getppid");
  handle(SIGTRAP, on_stop, 0);
  call_lazily();
  printf("%d stops\n", stops);
  return 0;
}
