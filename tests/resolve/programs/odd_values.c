/* Crashes with a frame whose arguments are easy to get wrong. */

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__clang__)
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

volatile long sink;
volatile double real_sink = 0.5;

APART void fault(volatile long* place, long number, double real) {
  *place = number;
  real_sink = real;
}

static void give_up(int signal) {
  real_sink = real_sink * signal;
  abort();
}

APART __attribute__((noreturn)) void fail(long code) {
  sink = code;
  abort();
}

APART void doomed(long code) { fail(code); }

APART void unborn(long number) {
  if (number > 0) unborn(number + 1);
  sink = 0;
}

static void call_unborn(void) { unborn(1); }

/* The function's first store then finds no room: that of its argument, or of the frame pointer. */
static void run_on_tiny_stack(size_t size) {
  const size_t page = 65536;
  char* pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  static ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = pages + page, .ss_size = size};
  makecontext(&fiber, call_unborn, 0);
  setcontext(&fiber);
}

APART void descend(long depth) {
  if (depth >= 0) descend(depth + 1);
  sink = depth;
}

APART void begin_descent(long ticket) {
  descend(sink);
  sink = ticket;
}

APART void roomy(long ticket) {
  volatile char room[300000];
  room[0] = 0;
  fail(room[0] + ticket);
}

/* It comes to grief at its return, when the frame is gone. */
APART void overrun(long seven, long eight) {
  char text[8];
  (void)seven;
  (void)eight;
  memset(text, 'x', (size_t)sink);
}

APART void fail_with_many(long a, long b, long c, long d, long e, long f, long g, long h) {
  fail(a + b + c + d + e + f + g + h);
}

/* Its last argument is on the stack, and it pushes more for its call. */
APART void pushy(long a, long b, long c, long d, long e, long f, volatile long seventh) {
  void (*volatile callee)(long, long, long, long, long, long, long, long) = fail_with_many;
  callee(a, b, c, d, e, f, sink, sink);
  sink = seventh;
}

int main(int count, char** words) {
  const char* kind = words[count - 1];
  if (strcmp(kind, "handled") == 0) {
    signal(SIGSEGV, give_up);
    fault((long*)sink, sink + 41, real_sink);
  }
  if (strcmp(kind, "overwritten") == 0) doomed(sink + 7);
  if (strcmp(kind, "prologue") == 0) run_on_tiny_stack(144);
  if (strcmp(kind, "overflow") == 0) begin_descent(sink + 8128);
  if (strcmp(kind, "large") == 0) roomy(8128);
  if (strcmp(kind, "pushed") == 0) pushy(sink, sink, sink, sink, sink, sink, sink + 77);
  if (strcmp(kind, "epilogue") == 0) {
    sink = 32;
    overrun(7, 8);
  }
}
