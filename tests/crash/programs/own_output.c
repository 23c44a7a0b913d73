/* Chooses where its report goes, as its arguments say, and crashes. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unspool/crash.h>

static int* volatile nowhere;

static int take_text(const char* text, size_t length, void* context) {
  const char* manner = context;
  if (strcmp(manner, "refuse") == 0) return 1;
  if (strcmp(manner, "refuse-at-end") == 0) return length == 0;
  if (strcmp(manner, "fault") == 0) *nowhere = 2;
  while (strcmp(manner, "hang") == 0) pause();
  if (length == 0) return write(STDOUT_FILENO, "END", 3) != 3;
  return write(STDOUT_FILENO, text, length) != (ssize_t)length;
}

/* Has dumps written to a file that it has locked, and says whether the lock is still there. */
static int dump_into_locked(const char* path) {
  const int log = open(path, O_WRONLY | O_CREAT, 0600);
  if (lockf(log, F_LOCK, 0) != 0) return 1;
  for (int round = 0; round < 3; ++round) raise(SIGUSR1);
  if (fork() == 0) _exit(lockf(log, F_TEST, 0) != 0 ? 0 : 2);
  int status = 0;
  wait(&status);
  return dup(log) <= log + 2 ? WEXITSTATUS(status) : 3;
}

static int full_pipe(void) {
  int ends[2];
  if (pipe(ends) != 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0) return -1;
  while (write(ends[1], "12345678", 8) > 0) continue;
  fcntl(ends[1], F_SETFL, 0);
  return ends[1];
}

int main(int count, char** arguments) {
  unspool_crash_options options = {.size = sizeof options, .deadline_ms = 2000};
  const char* successor = NULL;
  for (int index = 1; index + 1 < count; index += 2) {
    const char* name = arguments[index];
    char* value = arguments[index + 1];
    if (strcmp(name, "path") == 0) options.output_path = value;
    if (strcmp(name, "descriptor") == 0)
      options.output_descriptor = open(value, O_WRONLY | O_CREAT, 0600);
    if (strcmp(name, "pipe") == 0) options.output_descriptor = full_pipe();
    if (strcmp(name, "locked") == 0) options.dump_signal = SIGUSR1;
    if (strcmp(name, "callback") == 0) {
      options.output_callback = take_text;
      options.output_context = value;
    }
    if (strcmp(name, "then") == 0) successor = value;
  }
  const int error = unspool_install_crash_handler(&options);
  if (error != 0) return error == EBADF ? 9 : 1;
  if (options.dump_signal != 0) return dump_into_locked(options.output_path);
  if (successor != NULL) {
    rename(successor, "rotated");
    close(options.output_descriptor);
    if (open(successor, O_WRONLY | O_APPEND | O_CREAT, 0600) != options.output_descriptor) return 1;
  }
  if (chdir("/") != 0) return 1;
  *nowhere = 1;
}
