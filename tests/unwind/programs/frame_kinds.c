#include "frame_kinds.h"

#include <stdarg.h>

/* Gives builds of this file different frames, but the same code addresses. */
#ifndef PADDING
#define PADDING 200
#endif

#define FRAME __attribute__((noinline)) static
#define ENTER(state) \
  ((state)->shadow.addresses[(state)->shadow.count++] = (uintptr_t)__builtin_return_address(0))
/* Makes a value live, and the call before it no tail call. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct state {
  struct shadow_stack shadow;
  kinds_callback callback;
  volatile size_t size;
};

FRAME void plain(struct state* state) {
  char locals[PADDING];
  ENTER(state);
  USE(locals);
  state->callback(&state->shadow);
  USE(locals);
}

FRAME void saves_registers(struct state* state) {
  const size_t a = state->size, b = state->size, c = state->size, d = state->size;
  const size_t e = state->size, f = state->size;
  ENTER(state);
  plain(state);
  __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
}

FRAME void uses_alloca(struct state* state) {
  char* block = __builtin_alloca(state->size);
  ENTER(state);
  saves_registers(state);
  USE(block);
}

/* Too large for a compact rule. */
FRAME void huge(struct state* state) {
  char locals[600000];
  ENTER(state);
  USE(locals);
  uses_alloca(state);
  USE(locals);
}

FRAME void variadic(struct state* state, ...) {
  va_list arguments;
  va_start(arguments, state);
  ENTER(state);
  huge(state);
  USE(va_arg(arguments, int));
  va_end(arguments);
}

/* gcc describes this one with DWARF expressions. */
FRAME void realigned(struct state* state) {
  __attribute__((aligned(128))) char locals[128];
  char* block = __builtin_alloca(state->size);
  ENTER(state);
  USE(locals);
  variadic(state, 1, 2, 3, 4, 5, 6, 7, 8, 9);
  USE(block);
}

FRAME void padded(struct state* state) {
  char locals[PADDING];
  ENTER(state);
  USE(locals);
  realigned(state);
  USE(locals);
}

__attribute__((noinline)) void kinds_run(kinds_callback callback) {
  struct state state;
  state.shadow.count = 0;
  state.callback = callback;
  state.size = 40;
  ENTER(&state);
  padded(&state);
  USE(&state);
}
