/* libc_threads SERVICE HOW: crashes on a thread that the C library starts for itself. */
#include "subject.h"

#include <aio.h>
#include <fcntl.h>
#include <netdb.h>
#include <time.h>

static const char* how;

FRAME void notified(union sigval unused) {
  (void)unused;
  prepare_thread_if_linked();
  if (is(how, "overflow")) descend(100);
  fault();
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  install_if_linked();
  how = argv[2];
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified};
  if (is(argv[1], "timer")) {
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
  }

  char byte;
  struct aiocb reading = {.aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = event};
  if (is(argv[1], "aio")) {
    reading.aio_fildes = open("/dev/zero", O_RDONLY);
    CHECK(aio_read(&reading) == 0);
  }

  /* A numeric address, so that no name server is asked. */
  const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET};
  struct gaicb lookup = {.ar_name = is(how, "bad_name") ? (char*)8 : "127.0.0.1",
                         .ar_request = &hints};
  struct gaicb* lookups[] = {&lookup};
  if (is(argv[1], "lookup")) CHECK(getaddrinfo_a(GAI_NOWAIT, lookups, 1, &event) == 0);
  for (;;) pause();
}
