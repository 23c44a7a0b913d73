/* The parts of tail_calls.c that are compiled apart from it, one at a time. */
#include "cases.h"

void leaf(void);

#if defined(OTHER_UNIT)

/* tail_calls.c has another of this name. */
APART static void second(void) {
  after = 20;
  leaf();
}

APART void in_other_unit(void) {
  after = 21;
  second();
}

APART void hook(void) {
  after = 28;
  leaf();
}

APART void __unlisted(void) {
  after = 29;
  leaf();
}

#elif defined(BARE_UNIT)

APART void in_bare_unit(void) {
  after = 22;
  leaf();
}

#else

void in_other_unit(void);

APART static void hidden(void) {
  after = 23;
  in_other_unit();
}

APART void in_library(void) {
  after = 24;
  hidden();
}

APART void wrapped(void) {
  after = 25;
  leaf();
}

APART void replaceable(void) {
  after = 26;
  hidden();
}

APART void calls_replaceable(void) {
  after = 27;
  replaceable();
}

#endif
