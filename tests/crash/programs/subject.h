/* What the small subject programs share. Include it first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LINKED
#include <unspool/crash.h>
#endif

/* A function that a report must show, and whose callees it must show too. */
#ifdef __clang__
#define FRAME __attribute__((noinline, unused)) static
#else
#define FRAME __attribute__((noipa, unused, optimize("no-optimize-sibling-calls"))) static
#endif

/* Not an assertion: a subject that could not set its scene must not look like one that crashed. */
#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition))

enum { kib = 1024, mib = 1024 * 1024 };

__attribute__((noreturn)) static inline void give_up(const char* condition) {
  printf("failed: %s (%m)\n", condition);
  fflush(stdout);
  _exit(3);
}

static inline int is(const char* word, const char* name) { return strcmp(word, name) == 0; }

static inline void say(const char* text) { CHECK(write(STDOUT_FILENO, text, strlen(text)) >= 0); }

static inline void install_if_linked(void) {
#ifdef LINKED
  CHECK(unspool_install_crash_handler(0) == 0);
#endif
}

static inline void prepare_thread_if_linked(void) {
#ifdef LINKED
  CHECK(unspool_prepare_thread() == 0);
#endif
}

#ifndef __cplusplus

static int* volatile nowhere;

FRAME void fault(void) { *nowhere = 1; }

/* Overflows the stack, touching only the far end of each frame. */
FRAME int descend(size_t frame_size) {
  volatile char frame[frame_size];
  frame[0] = 1;
  return frame[0] == 0 ? 0 : descend(frame_size) + frame[0];
}

static inline char* map(size_t size, int protection) {
  char* block = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(block != MAP_FAILED);
  return block;
}

static inline void set_limit(int resource, rlim_t limit) {
  CHECK(setrlimit(resource, &(struct rlimit){limit, limit}) == 0);
}

static inline void set_handler(int number, void (*handler)(int), int flags) {
  CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0) == 0);
}

/* Gives this thread an alternate stack above a guard page, larger only if the kernel insists. */
static inline char* set_alternate_stack(size_t size) {
  const size_t page = getpagesize();
  char* block = map(page + size + 64 * kib, PROT_READ | PROT_WRITE);
  CHECK(mprotect(block, page, PROT_NONE) == 0);
  stack_t stack = {.ss_sp = block + page, .ss_size = size};
  while (sigaltstack(&stack, NULL) != 0) {
    stack.ss_size += kib;
    CHECK(stack.ss_size < size + 64 * kib);
  }
  return stack.ss_sp;
}

/* The stack is the smallest allowed if `stack_size` is less. */
static inline pthread_t start_thread_with(size_t stack_size, void* (*work)(void*), void* argument) {
  const size_t least = PTHREAD_STACK_MIN;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, stack_size < least ? least : stack_size) == 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, &attributes, work, argument) == 0);
  pthread_attr_destroy(&attributes);
  return thread;
}

static inline void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

static inline void* idle(void* unused) {
  for (;;) pause();
  return unused;
}

static inline void raise_again(int number) { signal(number, SIG_DFL), raise(number); }

static inline int is_main_asleep(void) {
  char text[kib] = "";
  FILE* file = fopen("/proc/self/stat", "r");
  CHECK(file != NULL && fgets(text, sizeof text, file) != NULL && fclose(file) == 0);
  return strstr(text, ") S ") != NULL;
}

/* As a shell reports it. */
static inline int status_of(pid_t child) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

#endif
