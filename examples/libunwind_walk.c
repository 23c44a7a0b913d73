#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>

int main(void) {
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  int status;
  do {
    char name[256];
    unw_word_t offset;
    if (unw_get_proc_name(&cursor, name, sizeof name, &offset) == 0) {
      printf("%s+0x%lx\n", name, (unsigned long)offset);
    } else {
      puts("??");
    }
  } while ((status = unw_step(&cursor)) > 0);
  return status == 0 ? 0 : 1;
}
