/* starts_child WAY FOLDER NAME: runs that program. */
#include "subject.h"

#include <spawn.h>

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const char* way = argv[1];
  char path[4 * kib];
  snprintf(path, sizeof path, "%s/%s", argv[2], argv[3]);
  CHECK(setenv("PATH", argv[2], 1) == 0);
  char* arguments[] = {argv[3], NULL};
  pid_t child = 0;
  if (is(way, "execve")) execve(path, arguments, environ);
  if (is(way, "execvp")) execvp(argv[3], arguments);
  if (is(way, "execl")) execl(path, argv[3], NULL);
  if (is(way, "posix_spawn")) posix_spawn(&child, path, NULL, NULL, arguments, environ);
  if (is(way, "posix_spawnp")) posix_spawnp(&child, argv[3], NULL, NULL, arguments, environ);
  /* NOLINTNEXTLINE(bugprone-command-processor): this is one of the ways under test. */
  if (is(way, "system")) return system(argv[3]) != 0;
  CHECK(child > 0);
  return status_of(child);
}
