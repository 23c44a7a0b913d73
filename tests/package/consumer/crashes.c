/* Crashes while a second thread waits. With -DPLAIN, it knows nothing of unspool. */
#include <pthread.h>
#include <unistd.h>
#ifndef PLAIN
#include <unspool/crash.h>
#endif

static volatile int started;
static int* volatile nowhere;

static void* idle(void* unused) {
  for (started = 1; started;) pause();
  return unused;
}

__attribute__((noinline)) static void poke(void) { *nowhere = 1; }

int main(void) {
#ifndef PLAIN
  if (unspool_install_crash_handler(NULL) != 0) return 1;
#endif
  pthread_t thread;
  if (pthread_create(&thread, NULL, idle, NULL) != 0) return 1;
  while (!started) usleep(1000);
  poke();
  return 0;
}
