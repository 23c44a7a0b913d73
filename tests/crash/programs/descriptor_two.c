/* Crashes with something else at descriptor 2: the file "two", or a socket that is copied to it. */
#include "subject.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int open_two(int flags) { return open("two", O_CREAT | flags, 0600); }

/* Returns in a child. The parent copies to "two" what comes from its descriptor 2. */
static void copy_from_child(int other_end) {
  const pid_t child = fork();
  if (child == 0) return;
  const int status = status_of(child);
  const int copy = open_two(O_WRONLY);
  CHECK(fcntl(other_end, F_SETFL, O_NONBLOCK) == 0);
  char bytes[kib];
  for (ssize_t size; (size = read(other_end, bytes, sizeof bytes)) > 0;) {
    CHECK(write(copy, bytes, size) == size);
  }
  _exit(status);
}

/* As a server would that has accepted a client there. */
static void serve_client(int is_output_too) {
  int ends[2];
  close(STDERR_FILENO);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == STDERR_FILENO);
  if (is_output_too) dup2(STDERR_FILENO, STDOUT_FILENO);
  copy_from_child(ends[1]);
}

static void drive_terminal(void) {
  close(STDERR_FILENO);
  CHECK(posix_openpt(O_RDWR | O_NOCTTY) == STDERR_FILENO && unlockpt(STDERR_FILENO) == 0);
  copy_from_child(open(ptsname(STDERR_FILENO), O_RDWR | O_NOCTTY));
}

static void copy_log(int command) {
  const int log = open_two(O_WRONLY);
  close(STDERR_FILENO);
  CHECK(fcntl(log, command, 0) == STDERR_FILENO);
}

static void reuse_number(int flags) {
  close(STDERR_FILENO);
  CHECK(open_two(flags) == STDERR_FILENO);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  const char* way = argv[1];
  if (is(way, "dup2")) dup2(open_two(O_WRONLY), STDERR_FILENO);
  if (is(way, "dup2_read_write")) dup2(open_two(O_RDWR), STDERR_FILENO);
  if (is(way, "dup3")) dup3(open_two(O_WRONLY), STDERR_FILENO, O_CLOEXEC);
  if (is(way, "freopen")) CHECK(freopen("two", "w", stderr) != NULL);
  if (is(way, "close_dup")) {
    const int log = open_two(O_WRONLY);
    close(STDERR_FILENO);
    CHECK(log >= 0 && dup(log) == STDERR_FILENO);
  }
  if (is(way, "close_fcntl")) {
    const int log = open_two(O_RDWR);
    close(STDERR_FILENO);
    CHECK(log >= 0 && fcntl(log, F_DUPFD, STDERR_FILENO) == STDERR_FILENO);
  }
  if (is(way, "journal")) reuse_number(O_RDWR | O_APPEND | O_CLOEXEC);
  if (is(way, "append")) reuse_number(O_WRONLY | O_APPEND);
  if (is(way, "data")) reuse_number(O_RDWR);
  if (is(way, "write_only_data")) reuse_number(O_WRONLY);
  if (is(way, "data_after_dup2")) {
    dup2(open("log", O_CREAT | O_WRONLY, 0600), STDERR_FILENO);
    reuse_number(O_RDWR);
  }
  if (is(way, "data_after_fclose")) fclose(stderr), CHECK(open_two(O_RDWR) == STDERR_FILENO);
  if (is(way, "dup2_in_place")) reuse_number(O_WRONLY), dup2(STDERR_FILENO, STDERR_FILENO);
  if (is(way, "data_that_is_tested")) reuse_number(O_RDWR), dup2(STDERR_FILENO, STDERR_FILENO);
  if (is(way, "lowest_copy")) copy_log(F_DUPFD);
  if (is(way, "as_perl")) copy_log(F_DUPFD_CLOEXEC), fcntl(STDERR_FILENO, F_SETFD, 0);
  if (is(way, "private_copy")) copy_log(F_DUPFD_CLOEXEC);
  if (strncmp(way, "data_after_odd_", 15) == 0) {
    if (strstr(way, "freopen")) CHECK(freopen("no/such/file", "w", stderr) == NULL);
    if (strstr(way, "fclose")) fclose(fdopen(STDERR_FILENO, "w"));
    if (strstr(way, "range")) syscall(SYS_close_range, STDERR_FILENO, ~0U, 0);
    CHECK(open_two(O_WRONLY) == STDERR_FILENO);
  }
  if (is(way, "socket") || is(way, "socket_at_both")) serve_client(!is(way, "socket"));
  if (is(way, "terminal_master")) drive_terminal();
  CHECK(write(STDERR_FILENO, "its own\n", 8) == 8);
  fault();
  return 0;
}
