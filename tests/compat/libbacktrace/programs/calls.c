/* Prints what libbacktrace's functions hand to their callbacks, in a form that is the same for any
   correct implementation: of frames outside this file, only that they are there. The argument, if
   any, is given as the program's file. */
#define _GNU_SOURCE
#include <backtrace-supported.h>
#include <backtrace.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#if !BACKTRACE_SUPPORTED || !BACKTRACE_SUPPORTS_THREADS || !BACKTRACE_SUPPORTS_DATA
#error "something is not supported"
#endif

#define KEEP __attribute__((noinline, noclone))

static struct backtrace_state* state;
static volatile int sink;
int shelves[8] = {1};

static void on_error(void* data, const char* message, int number) {
  (void)data;
  printf("  error %d: %s\n", number, message);
}

/* With `data`, ends the walk after that many calls. */
static int count_down(void* data) { return data != NULL && --*(int*)data == 0 ? 42 : 0; }

static int on_call(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  if (pc == UINTPTR_MAX) {
    printf("  end %d %d %d\n", file == NULL, line, function == NULL);
  } else if (file != NULL && strcmp(basename(file), "calls.c") == 0) {
    printf("  %s %s:%d\n", function, file, line);
  } else {
    puts("  elsewhere");
  }
  return count_down(data);
}

static void on_symbol(void* data, uintptr_t address, const char* name, uintptr_t start,
                      uintptr_t size) {
  (void)data;
  printf("  %s+%lu of %lu\n", name != NULL ? name : "none", address - start, size);
}

static int on_frame(void* data, uintptr_t pc) {
  backtrace_syminfo(state, pc, on_symbol, on_error, NULL);
  backtrace_pcinfo(state, pc, on_call, on_error, NULL);
  return count_down(data);
}

static int count_frame(void* data, uintptr_t pc) {
  (void)pc;
  ++*(int*)data;
  return 0;
}

static inline __attribute__((always_inline)) void inlined(int skip, int* limit) {
  printf("= %d\n", backtrace_full(state, skip, on_call, on_error, limit));
}

KEEP static void inner(void) {
  int limit = 0;
  for (int skip = 0; skip < 3; ++skip) {
    printf("skip %d\n", skip);
    inlined(skip, (limit = 4 - 2 * skip + skip / 2, &limit));
    printf("= %d\n", backtrace_simple(state, skip, on_frame, on_error, (limit = 3 - skip, &limit)));
  }
  puts("stop inside inlined calls");
  inlined(0, (limit = 1, &limit));
  puts("skip all");
  inlined(1000, NULL);
}

KEEP static void middle(void) {
  inner();
  ++sink;
}

KEEP static int descend(int depth) {
  int count = 0;
  if (depth == 0) backtrace_simple(state, 1, count_frame, on_error, &count);
  if (depth != 0) count = descend(depth - 1);
  ++sink;
  return count;
}

static uintptr_t fault_place;
static int has_seen_fault;

static int look_for_fault(void* data, uintptr_t pc) {
  (void)data;
  has_seen_fault |= pc == fault_place;
  return 0;
}

static int on_own_call(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  const int is_own = pc == UINTPTR_MAX || (file != NULL && strcmp(basename(file), "calls.c") == 0);
  return is_own ? on_call(data, pc, file, line, function) : 0;
}

static void on_fault(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
#ifdef __x86_64__
  fault_place = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
#else
  fault_place = ((ucontext_t*)context)->uc_mcontext.pc;
#endif
  backtrace_simple(state, 0, look_for_fault, on_error, NULL);
  printf("an interrupted pc is exact: %d\n", has_seen_fault);
  backtrace_full(state, 0, on_own_call, on_error, NULL);
  exit(0);
}

KEEP static void fault(int* volatile place) {
  *place = 1;
  ++sink;
}

static void* on_thread(void* unused) {
  backtrace_full(state, 0, on_own_call, on_error, NULL);
  return unused;
}

int main(int argc, char** argv) {
  state = backtrace_create_state(argc > 1 ? argv[1] : NULL, 1, on_error, NULL);
  middle();
  puts("a variable, and nothing");
  printf("= %d\n", backtrace_syminfo(state, (uintptr_t)&shelves[2], on_symbol, on_error, NULL));
  printf("= %d\n", backtrace_syminfo(state, 16, on_symbol, on_error, NULL));
  printf("= %d\n", backtrace_pcinfo(state, 16, on_call, on_error, NULL));
  for (int depth = 50; depth < 100000; depth += depth < 70 ? 1 : depth * 4)
    printf("%d frames\n", descend(depth));

  pthread_t thread;
  pthread_create(&thread, NULL, on_thread, NULL);
  pthread_join(thread, NULL);
  backtrace_print(state, 0, stderr);
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  fault(NULL);
  return 1;
}
