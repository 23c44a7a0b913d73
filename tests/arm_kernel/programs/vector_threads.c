/* Two threads in SVE frames, each with its own vector length. With an argument the first crashes;
   otherwise it prints "ready" and waits. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../../unwind/programs/vector_frames.h"

static pthread_barrier_t both_inside;
static int* volatile target;
static volatile int goes_on = 1;

static void rest(void) {
  pthread_barrier_wait(&both_inside);
  while (goes_on) pause();
}

static void spin_or_crash(void) {
  pthread_barrier_wait(&both_inside);
  dprintf(STDOUT_FILENO, "ready\n");
  while (goes_on) *target = 1;
}

static void* second_thread(void* unused) {
  use_vectors_of(256);
  outer_vectors(rest);
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  static int harmless;
  target = argc > 1 ? NULL : &harmless;
  pthread_t thread;
  pthread_barrier_init(&both_inside, NULL, 2);
  pthread_create(&thread, NULL, second_thread, NULL);
  use_vectors_of(32);
  outer_vectors(spin_or_crash);
  return 0;
}
