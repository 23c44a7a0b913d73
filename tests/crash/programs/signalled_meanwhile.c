/* signalled_meanwhile HANDLER: faults, and is sent SIGTERM, which would end it well, as soon as the
 * report has begun. Its standard error is a pipe that is kept too full for that to finish first. */
#include "subject.h"

#include <fcntl.h>

static void end_well(int number) { _exit(number - SIGTERM); }
static void end_badly(int number) { _exit(number); }

static struct sigaction former;
static void call_former(int number, siginfo_t* info, void* context) {
  former.sa_sigaction(number, info, context);
}

static int is_reporting(pid_t child) {
  char text[4096] = "";
  snprintf(text, sizeof text, "/proc/%d/status", child);
  const int file = open(text, O_RDONLY);
  CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
  return (strtoull(strstr(text, "SigBlk:") + 7, NULL, 16) >> (SIGTERM - 1) & 1) != 0;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  int ends[2];
  CHECK(pipe2(ends, O_NONBLOCK) == 0);
  while (write(ends[1], "\n", 1) > 0) continue;
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    signal(SIGTERM, end_well);
    if (is(argv[1], "raises")) signal(SIGSEGV, raise_again);
    if (is(argv[1], "exits")) signal(SIGSEGV, end_badly);
    if (is(argv[1], "ignores")) signal(SIGABRT, SIG_IGN), abort();
    if (is(argv[1], "chains")) {
      sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = call_former, .sa_flags = SA_SIGINFO},
                &former);
    }
    fault();
  }
  close(ends[1]);
  /* The way into a handler blocks it too, but only for a moment. */
  for (int seen = 0; seen < 10; usleep(1000)) seen = is_reporting(child) ? seen + 1 : 0;
  kill(child, SIGTERM);
  fcntl(ends[0], F_SETFL, 0);
  for (char text[4096]; read(ends[0], text, sizeof text) > 0;) continue;
  printf("%d\n", status_of(child));
  return 0;
}
