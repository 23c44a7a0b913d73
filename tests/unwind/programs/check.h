/* What the test programs share. A failed check ends the program with a message and status 1. */
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unspool/unspool.h>
#include <unwind.h>

/* NOLINTBEGIN(modernize-use-nullptr): C programs include this too. */
#define FRAME __attribute__((noinline)) static
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define RETURN_ADDRESS() ((uintptr_t)__builtin_return_address(0))
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* More than a thread walks before it takes a memo, and then enough to use it. */
enum { warm_rounds = 8, max_frames = 128 };

struct trace {
  uintptr_t addresses[max_frames];
  size_t count;
  unspool_walk walk;
};

__attribute__((noreturn)) static inline void fail(const char* file, int line, const char* what) {
  dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", file, line, what);
  _exit(1);
}

#define CAPTURE(trace) \
  ((trace)->count = unspool_capture((trace)->addresses, max_frames, 0, &(trace)->walk))

static inline void capture_context(struct trace* trace, const void* context) {
  trace->count = unspool_capture_context(context, trace->addresses, max_frames, &trace->walk);
}

/* The index of an address, or the count. */
static inline size_t index_of(const struct trace* trace, uintptr_t address) {
  size_t index = 0;
  while (index < trace->count && trace->addresses[index] != address) ++index;
  return index;
}

static inline int holds(const struct trace* trace, uintptr_t address) {
  return index_of(trace, address) < trace->count;
}

static inline _Unwind_Reason_Code add_libgcc_frame(struct _Unwind_Context* frame, void* into) {
  struct trace* trace = (struct trace*)into;
  if (trace->count == max_frames || _Unwind_GetIP(frame) == 0) return _URC_END_OF_STACK;
  trace->addresses[trace->count++] = _Unwind_GetIP(frame);
  return _URC_NO_REASON;
}

/* The first addresses differ, being those of two calls in this function. */
__attribute__((noinline, unused)) static void check_against_libgcc(void) {
  struct trace theirs;
  theirs.count = 0;
  _Unwind_Backtrace(add_libgcc_frame, &theirs);
  for (int round = 0; round < warm_rounds; ++round) {
    struct trace ours;
    CAPTURE(&ours);
    if (ours.count == theirs.count && ours.count > 2 && ours.walk.guessed == 0 &&
        ours.walk.stop == UNSPOOL_STOP_END_OF_STACK &&
        memcmp(ours.addresses + 1, theirs.addresses + 1, (ours.count - 1) * sizeof(uintptr_t)) ==
            0) {
      continue;
    }
    unspool_print(STDERR_FILENO, ours.addresses, ours.count, &ours.walk);
    unspool_print(STDERR_FILENO, theirs.addresses, theirs.count, NULL);
    fail(__FILE__, __LINE__, "our trace, above, equals libgcc's, below it");
  }
}

static inline void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
  CHECK(sigaction(signal, &action, NULL) == 0);
}

static inline void use_alternate_stack(void* memory, size_t size) {
  stack_t stack;
  stack.ss_sp = memory;
  stack.ss_size = size;
  stack.ss_flags = 0;
  CHECK(sigaltstack(&stack, NULL) == 0);
}

struct test_case {
  const char* name;
  void (*run)(char** arguments);
};

/* Runs the case that argv[1] names, with the arguments after it. */
static inline int run_case(const struct test_case* cases, size_t count, int argc, char** argv) {
  for (size_t index = 0; argc > 1 && index < count; ++index) {
    if (strcmp(cases[index].name, argv[1]) != 0) continue;
    cases[index].run(argv + 2);
    return 0;
  }
  return 2;
}

#define CASE(function) {#function, function}
#define RUN_CASES(...)                                                  \
  int main(int argc, char** argv) {                                     \
    static const struct test_case cases[] = {__VA_ARGS__};              \
    return run_case(cases, sizeof cases / sizeof cases[0], argc, argv); \
  }
/* NOLINTEND(modernize-use-nullptr) */
