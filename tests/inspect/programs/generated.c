/* Waits or aborts beneath generated code, which it has registered as its second argument says. */
#include <string.h>
#include <unistd.h>

#include "compat/libunwind/programs/generated.h"

void __register_frame(void* section);

static int is_waiting;

KEEP static void innermost(void) {
  if (!is_waiting) abort();
  puts("ready");
  fflush(stdout);
  for (;;) pause();
}

KEEP static void enter_generated_code(struct generated* made) {
  ((generated_function)made->plain)(innermost);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  is_waiting = strcmp(argv[1], "wait") == 0;
  struct generated* made = generate();
  unw_dyn_info_t info = strcmp(argv[2], "table") == 0
                            ? by_table(made, UNW_INFO_FORMAT_REMOTE_TABLE)
                            : by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  if (strcmp(argv[2], "section") == 0) {
    __register_frame(made->frames);
  } else {
    _U_dyn_register(&info);
  }
  /* Others, which a search has to pass. */
  static unw_dyn_info_t others[1000];
  for (size_t index = 0; index < 1000; ++index) {
    others[index] =
        (unw_dyn_info_t){.start_ip = made->end + index, .end_ip = made->end + index + 1};
    _U_dyn_register(&others[index]);
  }
  enter_generated_code(made);
  return 1;
}
