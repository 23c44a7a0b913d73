/* One tail call, which only DWARF's call sites can show. */
#include "cases.h"

APART void inner(void) {
  stop_here();
  after = 1;
}

APART void middle(void) {
  after = 2;
  inner();
}

static void case_jump(void) {
  middle();
  after = 3;
}

int main(void) {
  static void (*const cases[])(void) = {case_jump, 0};
  return run_cases(cases);
}
