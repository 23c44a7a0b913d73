/* signals_child COMMAND...: runs a command that calls this with a count. That goes through as many
 * execs, and asks at each for a burst of SIGUSR1. */
#include "subject.h"

#include <sys/socket.h>

/* At a number that the chain can know. */
enum { channel = 100 };

static int continue_chain(const char* self, long left) {
  char byte = 0;
  if (left == 0) return say("done\n"), 0;
  char next[32];
  snprintf(next, sizeof next, "%ld", left - 1);
  CHECK(write(channel, &byte, 1) == 1);
  CHECK(execl(self, self, "chain", next, NULL) == 0);
  return 0;
}

int main(int argc, char** argv) {
  CHECK(argc >= 3);
  if (is(argv[1], "chain")) return continue_chain(argv[0], atol(argv[2]));
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
  const pid_t child = fork();
  if (child == 0) CHECK(dup2(ends[1], channel) == channel && execv(argv[1], argv + 1) == 0);
  close(ends[1]);
  /* The delays sweep the signals across the exec and the start of the new program. */
  char byte = 0;
  for (int round = 0; read(ends[0], &byte, 1) == 1; ++round) {
    for (int shot = 0; shot < 3; ++shot) usleep(round * 41 % 300), kill(child, SIGUSR1);
  }
  return status_of(child);
}
