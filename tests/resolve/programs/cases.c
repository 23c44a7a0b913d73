#include "cases.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

volatile int yes = 1;
volatile int after;
static _Atomic int stopped;

APART void stop_here(void) {
  /* A thread that runs cannot be walked before the process is paused. */
  const int spins = getenv("SPIN") != NULL;
  ++stopped;
  while (yes) {
    if (!spins) pause();
  }
}

static void* start(void* function) {
  ((void (*)(void))function)();
  return NULL;
}

int run_cases(void (*const* cases)(void)) {
  for (int count = 0; cases[count] != NULL; ++count) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, start, (void*)cases[count]) != 0) return 1;
    while (stopped == count) usleep(100);
  }
  if (getenv("WAIT") == NULL) abort();
  puts("ready");
  fflush(stdout);
  return pause();
}
