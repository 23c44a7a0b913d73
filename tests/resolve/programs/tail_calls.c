/* Chains of tail calls. Each function writes a number of its own, so that none is folded. */
#include <stddef.h>

#include "cases.h"

void in_other_unit(void);
void in_library(void);
void in_bare_unit(void);
void wrapped(void);
void __real_wrapped(void);
void calls_replaceable(void);
void __unlisted(void);

APART void leaf(void) {
  stop_here();
  after = 1;
}

APART static void second(void) {
  after = 2;
  leaf();
}

APART void first(void) {
  after = 3;
  second();
}

APART void left(void) {
  after = 4;
  second();
}

APART void right(void) {
  after = 5;
  second();
}

APART void either(void) {
  if (yes) {
    left();
  } else {
    right();
  }
}

APART void before_either(void) {
  after = 6;
  either();
}

APART void elsewhere(void) { after = 7; }

APART void one_way_fits(void) {
  if (yes) {
    first();
  } else {
    elsewhere();
  }
}

void pong(int count);

APART void ping(int count) {
  if (count == 0) {
    leaf();
  } else {
    pong(count - 1);
  }
}

APART void pong(int count) {
  after = 8;
  ping(count);
}

void tock(int count);

APART void tick(int count) {
  if (count != 0) return tock(count - 1);
  stop_here();
  after = 9;
}

APART void tock(int count) {
  after = 10;
  tick(count);
}

static void (*volatile pointer)(void) = leaf;

APART void dispatch(void) {
  after = 11;
  pointer();
}

APART void pointer_or_first(void) {
  if (yes) {
    pointer();
  } else {
    first();
  }
}

APART void bare_or_first(void) {
  if (yes) {
    in_bare_unit();
  } else {
    first();
  }
}

__attribute__((always_inline)) static inline void inlined(void) {
  after = 12;
  leaf();
}

APART void has_inlined(void) { inlined(); }

APART void recurse(int depth) {
  depth == 0 ? stop_here() : recurse(depth - 1);
  after = 13;
}

APART void start_recursion(void) { recurse(19 + yes); }

APART void __wrap_wrapped(void) {
  after = 14;
  __real_wrapped();
}

APART __attribute__((weak)) void hook(void) {
  after = 16;
  first();
}

/* clang lists neither this call of a reserved name, nor one of memcpy. */
APART void unlisted_or_first(void) {
  if (yes) {
    __unlisted();
  } else {
    first();
  }
}

/* Takes the place of the library's. */
APART void replaceable(void) {
  after = 15;
  leaf();
}

#define CASE(name, call)          \
  static void case_##name(void) { \
    call;                         \
    after = __LINE__;             \
  }
CASE(direct, leaf())
CASE(chain, first())
CASE(units, in_other_unit())
CASE(library, in_library())
CASE(fork, before_either())
CASE(dead_end, one_way_fits())
CASE(loop, ping(3 * yes))
CASE(loop_to_itself, tick(3 * yes))
CASE(pointer, dispatch())
CASE(pointer_or_not, pointer_or_first())
CASE(called_by_pointer, (pointer = first, pointer()))
CASE(bare, bare_or_first())
CASE(inlined, has_inlined())
CASE(recursion, start_recursion())
CASE(wrapped, wrapped())
CASE(weak, hook())
CASE(unlisted, unlisted_or_first())
CASE(replaced, calls_replaceable())

int main(void) {
  static void (*const cases[])(void) = {case_direct,
                                        case_chain,
                                        case_units,
                                        case_library,
                                        case_fork,
                                        case_dead_end,
                                        case_loop,
                                        case_loop_to_itself,
                                        case_pointer,
                                        case_pointer_or_not,
                                        case_called_by_pointer,
                                        case_bare,
                                        case_inlined,
                                        case_recursion,
                                        case_wrapped,
                                        case_weak,
                                        case_unlisted,
                                        case_replaced,
                                        NULL};
  return run_cases(cases);
}
