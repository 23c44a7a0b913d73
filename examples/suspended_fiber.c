#include <ucontext.h>
#include <unistd.h>
#include <unspool/unwinder.h>

static ucontext_t scheduler, fiber;

static void wait_for_input(void) { swapcontext(&fiber, &scheduler); }
static void serve(void) { wait_for_input(); }

int main(void) {
  static char stack[65536];
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&fiber, serve, 0);
  swapcontext(&scheduler, &fiber);

  uintptr_t addresses[64];
  unspool_walk walk;
  const size_t count = unspool_capture_fiber_context(&fiber, addresses, 64, &walk);
  return unspool_print(STDOUT_FILENO, addresses, count, &walk);
}
