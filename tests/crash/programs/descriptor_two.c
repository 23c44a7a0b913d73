/* Crashes with something else at descriptor 2: the file "two", or a socket that is copied to it. */
#include "subject.h"

#include <fcntl.h>
#include <sys/socket.h>

static int open_two(int flags) { return open("two", O_CREAT | flags, 0600); }

/* The child crashes as a server would that has accepted a client at descriptor 2. */
static void serve_client(void) {
  int ends[2];
  close(STDERR_FILENO);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == STDERR_FILENO);
  const pid_t child = fork();
  if (child == 0) return;
  close(ends[0]);
  const int copy = open_two(O_WRONLY);
  char bytes[kib];
  for (ssize_t size; (size = read(ends[1], bytes, sizeof bytes)) > 0;) {
    CHECK(write(copy, bytes, size) == size);
  }
  _exit(status_of(child));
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
  if (is(way, "socket")) serve_client();
  CHECK(write(STDERR_FILENO, "its own\n", 8) == 8);
  fault();
  return 0;
}
