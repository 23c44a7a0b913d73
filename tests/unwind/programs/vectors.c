/* Walks through SVE frames in each way that this process can, at several vector lengths. */
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <errno.h>
#include <libunwind.h>
#include <link.h>
#include <ucontext.h>
#include <unspool/unwinder.h>

#include "check.h"
#include "vector_frames.h"

static uintptr_t beyond_vectors;

static void check_cursor(void) {
  unw_context_t context;
  unw_cursor_t cursor;
  unw_word_t value = 0;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  while (value != beyond_vectors) {
    CHECK(unw_step(&cursor) == 1);
    unw_get_reg(&cursor, UNW_REG_IP, &value);
  }
  CHECK(unw_get_reg(&cursor, UNW_AARCH64_VG, &value) == 0 && value == svcntd());
}

static int add_module(struct dl_phdr_info* info, size_t size, void* unwinder) {
  (void)size;
  const unspool_module module = {
      .size = sizeof module,
      .path = *info->dlpi_name ? info->dlpi_name : program_invocation_name,
      .bias = info->dlpi_addr};
  unspool_unwinder_add_module(unwinder, &module, NULL);
  return 0;
}

static int read_here(uint64_t address, void* buffer, size_t size, void* unused) {
  (void)unused;
  memcpy(buffer, (const void*)address, size);
  return 0;
}

static void check_sample(const mcontext_t* saved) {
  const unspool_registers registers = {saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
  unspool_sample sample = {.size = sizeof sample, .registers = &registers, .read = read_here};
  unspool_unwinder* unwinder = unspool_unwinder_create(NULL, NULL);
  dl_iterate_phdr(add_module, unwinder);
  struct trace trace;
  trace.count = unspool_unwind(unwinder, &sample, trace.addresses, NULL, max_frames, &trace.walk);
  CHECK(!holds(&trace, beyond_vectors) && trace.walk.stop == UNSPOOL_STOP_BAD_UNWIND_INFO);
  sample.vector_granules = svcntd();
  trace.count = unspool_unwind(unwinder, &sample, trace.addresses, NULL, max_frames, &trace.walk);
  CHECK(holds(&trace, beyond_vectors) && trace.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  unspool_unwinder_destroy(unwinder);
}

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  struct trace trace;
  capture_context(&trace, context);
  CHECK(holds(&trace, beyond_vectors) && trace.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  check_against_libgcc();
  check_cursor();
  check_sample(&((ucontext_t*)context)->uc_mcontext);
}

static void check_all(void) {
  check_against_libgcc();
  check_cursor();
  raise(SIGUSR1);

  ucontext_t context;
  struct trace trace;
  getcontext(&context);
  trace.count = unspool_capture_fiber_context(&context, trace.addresses, max_frames, &trace.walk);
  CHECK(holds(&trace, beyond_vectors));
}

FRAME void enter_vectors(void) {
  beyond_vectors = RETURN_ADDRESS();
  outer_vectors(check_all);
  NO_TAIL_CALL();
}

int main(void) {
  handle(SIGUSR1, on_signal, 0);
  /* The longest do not fit into a signal's context, and go into a block after it. */
  for (int bytes = 16; bytes <= 256; bytes *= 4) {
    use_vectors_of(bytes);
    enter_vectors();
  }
  return puts("ok") < 0;
}
