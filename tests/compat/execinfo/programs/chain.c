/* Prints a five-deep chain of static functions with both calls, strings first. */
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noreturn)) static void fifth(void) {
  void* frames[32];
  const int count = backtrace(frames, 32);
  char** lines = backtrace_symbols(frames, count);
  for (int index = 0; index < count; ++index) puts(lines[index]);
  free(lines);
  fflush(stdout);
  backtrace_symbols_fd(frames, count, STDERR_FILENO);
  exit(0);
}

/* Its return address is the first byte of the next function. */
static void fourth(void) { fifth(); }
static void third(void) { fourth(); }
static void second(void) { third(); }
static void first(void) { second(); }

int main(void) { first(); }
