#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>
#include <unspool/unspool.h>

static void task(void) {
  uintptr_t addresses[64];
  unspool_walk walk;
  const size_t count = unspool_capture(addresses, 64, 0, &walk);
  unspool_print(STDOUT_FILENO, addresses, count, &walk);
}

int main(void) {
  const size_t size = 65536;
  void* stack = aligned_alloc(4096, size);
  unspool_register_stack(stack, size);

  ucontext_t scheduler, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, task, 0);
  swapcontext(&scheduler, &fiber);

  unspool_withdraw_stack(stack, size);
  free(stack);
}
