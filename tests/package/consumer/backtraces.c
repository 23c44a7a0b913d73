/* Prints its stack from a signal handler, on the first thread and then on another. */
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* frames[64];
static volatile int count;

static void on_signal(int signal) {
  (void)signal;
  count = backtrace(frames, 64);
}

__attribute__((noinline)) static void interrupted(void) {
  if (raise(SIGUSR1) != 0) exit(1);
}

static void* on_thread(void* unused) {
  interrupted();
  char** lines = backtrace_symbols(frames, count);
  for (int index = 0; index < count; ++index) puts(lines[index]);
  free(lines);
  return unused;
}

int main(void) {
  struct sigaction action = {.sa_handler = on_signal};
  sigaction(SIGUSR1, &action, NULL);
  interrupted();
  backtrace_symbols_fd(frames, count, STDOUT_FILENO);
  pthread_t thread;
  return pthread_create(&thread, NULL, on_thread, NULL) || pthread_join(thread, NULL);
}
