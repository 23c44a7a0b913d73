#include <backtrace.h>
#include <stdio.h>

static int print_call(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  (void)data, (void)pc;
  if (file != NULL && function != NULL) printf("%s at %s:%d\n", function, file, line);
  return 0;
}

int main(void) {
  struct backtrace_state* state = backtrace_create_state(NULL, 1, NULL, NULL);
  return backtrace_full(state, 0, print_call, NULL, NULL);
}
