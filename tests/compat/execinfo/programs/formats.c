/* Prints, with addresses masked, whatever must be the same with glibc's functions and ours. */
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int exported_data[4] = {1};
void exported_function(void) {}

int main(int argc, char** argv) {
  (void)argc;
  void* addresses[] = {(void*)exported_function,
                       (char*)exported_function + 4,
                       &exported_data[1],
                       (char*)getauxval(AT_PHDR),
                       (char*)getauxval(AT_BASE) + 0x48,
                       (void*)0x1234,
                       NULL};
  const int count = sizeof addresses / sizeof addresses[0];
  for (int round = 0; round < 2; ++round) {
    char** lines = backtrace_symbols(addresses, count);
    for (int index = 0; index < count; ++index) {
      dprintf(STDOUT_FILENO, "%s %d\n", lines[index], lines[index] >= (char*)(lines + count));
    }
    free(lines);
    backtrace_symbols_fd(addresses, count, STDOUT_FILENO);
    argv[0][0] = '\0';
  }

  char** none = backtrace_symbols(addresses, 0);
  backtrace_symbols_fd(addresses, 0, STDOUT_FILENO);
  void* frames[3] = {NULL, NULL, NULL};
  const int stored = backtrace(frames, 2);
  printf("%d %d %d %d %d\n", none != NULL, backtrace(frames, 0), backtrace(frames, -1), stored,
         frames[2] == NULL);
  free(none);
  return 0;
}
