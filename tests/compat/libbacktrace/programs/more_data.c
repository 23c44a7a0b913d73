/* Prints the data that callbacks get from a state with the flag 2, and from one without it. */
#include <backtrace-supported.h>
#include <backtrace.h>

#if BACKTRACE_SUPPORTS_MOREDATA != 1
#error "the flag is not supported"
#endif

static struct backtrace_state* state;
static volatile int turns = 1;

static int with_more(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  (void)pc, (void)file, (void)line;
  const struct backtrace_moredata* more = data;
  printf("%s %d %s %d\n", function, more->backtrace_version, (const char*)more->backtrace_data,
         more->backtrace_discriminator != 0);
  return 1;
}

static void on_symbol(void* data, uintptr_t pc, const char* name, uintptr_t start, uintptr_t size) {
  (void)start, (void)size;
  with_more(data, pc, NULL, 0, name);
}

static int on_frame(void* data, uintptr_t pc) {
  backtrace_pcinfo(state, pc, with_more, NULL, data);
  backtrace_syminfo(state, pc, on_symbol, NULL, data);
  return 1;
}

static int plain(void* data, uintptr_t pc, const char* file, int line, const char* function) {
  (void)pc, (void)file, (void)line;
  return printf("%s %s\n", function, (const char*)data);
}

int main(int argc, char** argv) {
  const char* program = argc > 1 ? argv[1] : NULL;
  state = backtrace_create_state(program, 3, NULL, NULL);
  /* A loop on one line has several blocks there. */
  for (int turn = 0; turn < turns; ++turn) backtrace_full(state, 0, with_more, NULL, "full");
  for (int turn = 0; turn < turns; ++turn) backtrace_simple(state, 0, on_frame, NULL, "each");
  backtrace_full(backtrace_create_state(program, 1, NULL, NULL), 0, plain, NULL, "plain");
  backtrace_print(state, 0, stdout);
  return 0;
}
