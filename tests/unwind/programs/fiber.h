/* Fibers from makecontext, and memory for their stacks. */
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

/* NOLINTBEGIN(modernize-use-nullptr): C programs include this too. */
/* The largest page size. Stacks are mapped and freed in multiples of it. */
enum { granule = 64 << 10 };

/* Makes the memory fresh and usable, whether or not it was freed. */
static inline void map_stack_at(char* start, size_t size) {
  CHECK(mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        start);
}

/* As munmap, but no later mapping can take the place and hide a stray read. */
static inline void free_stack(char* start, size_t size) {
  CHECK(mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
}

/* Nothing next to it can be read. */
static inline char* map_stack(size_t size) {
  char* block =
      (char*)mmap(NULL, size + 2 * granule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(block != MAP_FAILED);
  map_stack_at(block + granule, size);
  return block + granule;
}

struct fiber {
  ucontext_t context;
  ucontext_t resumer;
};

static inline void make_fiber(struct fiber* fiber, char* stack, size_t size, void (*run)(void*),
                              void* argument) {
  CHECK(getcontext(&fiber->context) == 0);
  fiber->context.uc_stack.ss_sp = stack;
  fiber->context.uc_stack.ss_size = size;
  fiber->context.uc_link = &fiber->resumer;
  /* glibc passes whole words. */
  makecontext(&fiber->context, (void (*)(void))run, 1, argument);
}

/* Returns when the fiber has suspended itself or ended. */
static inline void resume_fiber(struct fiber* fiber) {
  CHECK(swapcontext(&fiber->resumer, &fiber->context) == 0);
}

static inline void suspend_fiber(struct fiber* fiber) {
#ifdef __aarch64__
  /* glibc's swapcontext saves the return address where its tables do not say, so nothing can walk
     from its context. */
  volatile int has_left = 0;
  CHECK(getcontext(&fiber->context) == 0);
  if (has_left) return;
  has_left = 1;
  setcontext(&fiber->resumer);
#else
  CHECK(swapcontext(&fiber->context, &fiber->resumer) == 0);
#endif
}
/* NOLINTEND(modernize-use-nullptr) */
