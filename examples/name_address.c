#include <stdio.h>
#include <unspool/symbolizer.h>

static int print_frame(const unspool_frame* frame, void* context) {
  fprintf(context, "%s at %s:%u%s\n", frame->function, frame->file, frame->line,
          frame->inlined ? " [inlined]" : "");
  return 0;
}

static __attribute__((noinline)) void who_called_me(void) {
  const uintptr_t caller = (uintptr_t)__builtin_return_address(0);
  unspool_symbolize(caller, UNSPOOL_RETURN_ADDRESS, print_frame, stdout);
}

int main(void) {
  who_called_me();
  return 0;
}
