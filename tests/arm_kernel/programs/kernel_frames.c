/* Crashes or waits below the kernel's own code: "vdso" faults inside it, and "handler" and
   "waiting" are in a signal's handler. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int* volatile null_pointer;
static volatile int waits;

static void on_signal(int signal) {
  if (waits) dprintf(STDOUT_FILENO, "ready\n");
  while (waits) pause();
  *null_pointer = signal;
}

__attribute__((noipa)) static int ask_time(void) {
  return 1 + clock_gettime(CLOCK_MONOTONIC, (struct timespec*)8);
}

int main(int argc, char** argv) {
  const char* kind = argv[argc - 1];
  if (strcmp(kind, "vdso") == 0) return 1 + ask_time();
  waits = strcmp(kind, "waiting") == 0;
  signal(SIGUSR1, on_signal);
  return 1 + raise(SIGUSR1);
}
