/* Threads whose stacks share one mapping, with guard regions inside it as glibc 2.42 makes them.
   Usage: guarded ENDING THREADS STACK_KIB DEPTH_KIB [GUARD_KIB [FRAME_BYTES]]
   Each thread rests DEPTH_KIB deep, every other one in a handler on an alternate stack. One more
   thread, in the middle of the mapping, prints "ready" and does what ENDING says. */

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { install_guard = 102, alternate_size = 64 << 10 };

static const char* ending;
static size_t thread_count, stack_size, depth, guard_size, frame_size;
static char* stacks;
static char* alternate_stacks;
static atomic_size_t arrived;
static volatile int sink;

static char* guard_of(size_t index) { return stacks + index * (guard_size + stack_size); }

NOINLINE static void rest(int signal) {
  ++arrived;
  while (sink != signal + 1) pause();
}

NOINLINE static void burrow(size_t left, size_t index) {
  volatile char room[8 << 10];
  room[0] = 0;
  if (left > sizeof room) {
    burrow(left - sizeof room, index);
  } else if (index % 2 == 0) {
    rest(0);
  } else {
    const stack_t stack = {alternate_stacks + index * alternate_size, 0, alternate_size};
    sigaltstack(&stack, NULL);
    raise(SIGUSR1);
  }
  sink = (unsigned char)room[0];
}

static void* work(void* index) {
  burrow(depth, (size_t)index);
  return NULL;
}

/* The first access to each frame is at or above the stack pointer. */
NOINLINE static void descend(void) {
  volatile char* room = alloca(frame_size);
  room[frame_size / 2] = 1;
  room[0] = 1;
  if (sink == 0) descend();
  sink = (unsigned char)room[0];
}

NOINLINE static void poke(volatile char* place) { *place = 1; }

static void* finish(void* argument) {
  const size_t index = (size_t)argument;
  while (arrived < thread_count) usleep(1000);
  usleep(20000);
  puts("ready");
  fflush(stdout);
  if (strcmp(ending, "overflow") == 0) descend();
  if (strcmp(ending, "above") == 0) poke(guard_of(index + 1));
  if (strcmp(ending, "below") == 0) poke(guard_of(index));
  if (strcmp(ending, "null") == 0) poke(NULL);
  rest(0);
  return NULL;
}

static char* map(size_t size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
  return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

int main(int argc, char** argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  ending = argv[1];
  thread_count = strtoul(argv[2], NULL, 10);
  stack_size = strtoul(argv[3], NULL, 10) << 10;
  depth = strtoul(argv[4], NULL, 10) << 10;
  guard_size = argc > 5 ? strtoul(argv[5], NULL, 10) << 10 : (size_t)getpagesize();
  frame_size = argc > 6 ? strtoul(argv[6], NULL, 10) : 1000;
  stacks = map((thread_count + 1) * (guard_size + stack_size));
  alternate_stacks = map((thread_count + 1) * alternate_size);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = rest, .sa_flags = SA_ONSTACK}, NULL);

  for (size_t index = 0; index <= thread_count; ++index) {
    if (madvise(guard_of(index), guard_size, install_guard) != 0) return 2;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, guard_of(index) + guard_size, stack_size);
    pthread_t thread;
    void* (*function)(void*) = index == thread_count / 2 ? finish : work;
    if (pthread_create(&thread, &attributes, function, (void*)index) != 0) return 3;
  }
  while (sink == 0) pause();
  return 0;
}
