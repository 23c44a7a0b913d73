/* Logs its stack in both of glibc's formats. */
#include <execinfo.h>
#include <stdio.h>

static volatile int sink;

__attribute__((noinline)) static void log_stack(void) {
  void* addresses[3];
  const int count = backtrace(addresses, 3);
  char** lines = backtrace_symbols(addresses, count);
  for (int index = 0; index < count; ++index) puts(lines[index]);
  fflush(stdout);
  backtrace_symbols_fd(addresses, count, 1);
}

static inline __attribute__((always_inline)) void check(void) {
  log_stack();
  sink = 1;
}

__attribute__((noinline)) void exported(void) { check(); }

int main(void) {
  exported();
  return sink - 1;
}
