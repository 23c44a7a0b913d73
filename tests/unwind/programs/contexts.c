/* Captures at moments when other unwinders deadlock or disturb the program. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "check.h"

static uintptr_t landmark;

static void check_whole_trace(void) {
  struct trace trace;
  errno = EDOM;
  CAPTURE(&trace);
  CHECK(errno == EDOM);
  CHECK(trace.walk.stop == UNSPOOL_STOP_END_OF_STACK && holds(&trace, landmark));
}

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  check_whole_trace();
}

static int raise_with_lock(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)module, (void)size, (void)unused;
  raise(SIGUSR1);
  return 1;
}

static sem_t lock_is_held;

static int keep_lock(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)module, (void)size, (void)unused;
  sem_post(&lock_is_held);
  while (1) pause();
  return 1;
}

static void* take_lock(void* unused) {
  dl_iterate_phdr(keep_lock, NULL);
  return unused;
}

static void let_another_thread_take_the_lock(void) {
  pthread_t thread;
  sem_init(&lock_is_held, 0, 0);
  CHECK(pthread_create(&thread, NULL, take_lock, NULL) == 0);
  sem_wait(&lock_is_held);
}

FRAME void loader_lock_held_here(char** arguments) {
  (void)arguments;
  landmark = RETURN_ADDRESS();
  handle(SIGUSR1, on_signal, 0);
  dl_iterate_phdr(raise_with_lock, NULL);
}

FRAME void loader_lock_held_elsewhere(char** arguments) {
  (void)arguments;
  landmark = RETURN_ADDRESS();
  let_another_thread_take_the_lock();
  check_whole_trace();
  _exit(0);
}

FRAME void* fork_and_check(void* unused) {
  landmark = RETURN_ADDRESS();
  for (int warm = 0; warm < 2; ++warm) {
    const pid_t child = fork();
    for (int round = 0; round < warm_rounds; ++round) check_whole_trace();
    if (child == 0) _exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  return unused;
}

static void after_fork(char** arguments) {
  (void)arguments;
  pthread_t thread;
  let_another_thread_take_the_lock();
  CHECK(pthread_create(&thread, NULL, fork_and_check, NULL) == 0);
  pthread_join(thread, NULL);
  fork_and_check(NULL);
  _exit(0);
}

static int ignore_text(const char* text, size_t length, void* total) {
  (void)text;
  *(size_t*)total += length;
  return 0;
}

static void capture_and_name(void) {
  struct trace trace;
  size_t length = 0;
  CAPTURE(&trace);
  unspool_format(trace.addresses, trace.count, &trace.walk, ignore_text, &length);
  CHECK(length > 0);
}

static void descriptors_reused(char** arguments) {
  (void)arguments;
  enum { first = 3, last = 64 };
  for (int descriptor = first; descriptor < last; ++descriptor) close(descriptor);
  capture_and_name();
  for (int descriptor = first; descriptor < last; ++descriptor)
    CHECK(fcntl(descriptor, F_GETFD) == -1);

  const int file = memfd_create("data", 0);
  CHECK(file == first && pwrite(file, "mine", 4, 0) == 4);
  for (int descriptor = first + 1; descriptor < last; ++descriptor) dup2(file, descriptor);
  unspool_symbolize_release();
  capture_and_name();
  CHECK(lseek(file, 0, SEEK_CUR) == 0 && lseek(file, 0, SEEK_END) == 4);
}

static ucontext_t scheduler;

FRAME void in_fiber(void) {
  for (int round = 0; round < warm_rounds; ++round) check_whole_trace();
}

static void fiber_start(void) {
  char spans_pages[20000];
  __asm__ volatile("" : : "r"(spans_pages) : "memory");
  landmark = RETURN_ADDRESS();
  in_fiber();
  struct trace trace;
  CAPTURE(&trace);
  CHECK(trace.count == 2 && trace.walk.guessed == 0);
#ifdef __x86_64__
  CHECK(unspool_kind_at(trace.addresses, 1, &trace.walk) == UNSPOOL_EXACT_ADDRESS);
#endif
}

static void fibers(char** arguments) {
  (void)arguments;
  for (size_t size = 1 << 20; size >= 1 << 16; size /= 2) {
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack.ss_sp =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fiber.uc_stack.ss_size = size;
    fiber.uc_link = &scheduler;
    makecontext(&fiber, fiber_start, 0);
    swapcontext(&scheduler, &fiber);
    munmap(fiber.uc_stack.ss_sp, size);
  }
}

FRAME void check_from_depth(int depth) {
  static uintptr_t deep[2000];
  if (depth > 0) check_from_depth(depth - 1);
  for (int round = 0; depth == 0 && round < warm_rounds; ++round)
    unspool_capture(deep, 2000, 0, NULL);
  NO_TAIL_CALL();
}

FRAME void check_beneath_guard_page(void) {
  const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  char* block = __builtin_alloca(2 * page);
  void* guard = (void*)(((uintptr_t)block + page - 1) & -page);
  CHECK(mprotect(guard, page, PROT_NONE) == 0);
  check_whole_trace();
  mprotect(guard, page, PROT_READ | PROT_WRITE);
}

/* The guard page covers words that the last walk read. */
FRAME void guard_page_in_stack(char** arguments) {
  (void)arguments;
  landmark = RETURN_ADDRESS();
  check_from_depth(1500);
  check_beneath_guard_page();
  NO_TAIL_CALL();
}

RUN_CASES(CASE(guard_page_in_stack), CASE(loader_lock_held_here), CASE(loader_lock_held_elsewhere),
          CASE(after_fork), CASE(descriptors_reused), CASE(fibers))
