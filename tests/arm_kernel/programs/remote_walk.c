/* remote_walk ptrace PID | core FILE: prints the functions of the first thread, by libunwind. */
#include <libunwind-coredump.h>
#include <libunwind-ptrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int is_core = strcmp(argv[1], "core") == 0;
  const pid_t pid = (pid_t)strtol(argv[2], NULL, 10);
  if (!is_core && (ptrace(PTRACE_ATTACH, pid, 0, 0) != 0 || waitpid(pid, NULL, 0) != pid)) return 2;
  unw_cursor_t cursor;
  int code = unw_init_remote(&cursor,
                             unw_create_addr_space(is_core ? &_UCD_accessors : &_UPT_accessors, 0),
                             is_core ? (void*)_UCD_create(argv[2]) : _UPT_create(pid));
  if (code != 0) return 2;
  do {
    char name[256];
    printf("%s ", unw_get_proc_name(&cursor, name, sizeof name, NULL) == 0 ? name : "?");
  } while ((code = unw_step(&cursor)) > 0);
  return -code;
}
