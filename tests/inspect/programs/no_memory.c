/* Reads a core with more and more room, and prints each different way in which that fails. */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unspool/inspect.h>

/* The stack could not grow later. */
__attribute__((noinline)) static void grow_stack(void) {
  volatile char room[1 << 20];
  room[0] = 0;
}

int main(int argc, char** argv) {
  grow_stack();
  setvbuf(stdout, NULL, _IONBF, 0);
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  const char* last_error = "";
  int last_code = 0;
  for (limit.rlim_cur = 0; setrlimit(RLIMIT_AS, &limit) == 0; limit.rlim_cur += 16 << 10) {
    const char* error = NULL;
    if (unspool_inspect_core(argv[argc - 1], NULL, &error) != NULL) return 0;
    const int code = errno;
    if (code != last_code || strcmp(error, last_error) != 0)
      printf("%s: %s\n", error, strerror(code));
    last_error = error;
    last_code = code;
  }
  return 1;
}
