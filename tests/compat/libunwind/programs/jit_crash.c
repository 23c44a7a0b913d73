/* Crashes below registered code. */
#include "generated.h"

KEEP static void crash(void) { abort(); }

KEEP static void enter_generated_code(struct generated* made) {
  ((generated_function)made->plain)(crash);
}

int main(void) {
  struct generated* made = generate();
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  _U_dyn_register(&info);
  enter_generated_code(made);
  return 1;
}
