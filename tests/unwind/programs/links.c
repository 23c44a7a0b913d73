#include "links.h"

#include <stddef.h>

/* Gives builds of this file different frames, but the same code addresses. */
#ifndef PADDING
#define PADDING 400
#endif

/* Makes a value live, and the call before it no tail call. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

#define LINK_OF_SIZE(name, size)                  \
  void name(void* argument, next_function next) { \
    char locals[size];                            \
    USE(locals);                                  \
    next(argument);                               \
    USE(locals);                                  \
  }

LINK_OF_SIZE(plain_link, PADDING)
LINK_OF_SIZE(wide_link, 3000)
LINK_OF_SIZE(multipage_link, 10000)
LINK_OF_SIZE(huge_link, 65536)
LINK_OF_SIZE(giant_link, 2 << 20)

static volatile unsigned block_size = 400;

void alloca_link(void* argument, next_function next) {
  char* block = __builtin_alloca(block_size);
  next(argument);
  USE(block);
}

void huge_alloca_link(void* argument, next_function next) {
  char* block = __builtin_alloca((size_t)block_size * 100);
  next(argument);
  USE(block);
}

void realigned_link(void* argument, next_function next) {
  __attribute__((aligned(128))) char locals[128];
  char* block = __builtin_alloca(block_size);
  USE(locals);
  next(argument);
  USE(block);
}
