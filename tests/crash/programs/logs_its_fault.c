/* A hand-written crash handler. The first argument picks the fault; the second is a title for the
   process, which takes the place of its path. */
#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int* volatile nowhere;

static void log_stack(int signal) {
  void* addresses[16];
  backtrace_symbols_fd(addresses, backtrace(addresses, 16), STDOUT_FILENO);
  _exit(signal != SIGSEGV);
}

__attribute__((noipa)) static void faults_at_once(int* place) { *place = 1; }

__attribute__((noipa)) static int* find(void) { return nowhere; }

__attribute__((noipa)) static int faults_after_a_call(void) {
  const int* place = find();
  return *place;
}

int main(int argc, char** argv) {
  const int is_at_once = strcmp(argv[1], "at-once") == 0;
  if (argc > 2) memmove(argv[0], argv[2], strlen(argv[2]) + 1);
  signal(SIGSEGV, log_stack);
  if (is_at_once) faults_at_once(nowhere);
  return faults_after_a_call() + 1;
}
