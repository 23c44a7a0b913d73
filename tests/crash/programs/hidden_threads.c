/* hidden_threads WAY: crashes where its other thread is hard to list or to signal. */
#include "subject.h"

#include <sched.h>
#include <sys/mount.h>

enum { cannot_here = 77, nobody = 65534 };

static pthread_barrier_t ready;

FRAME void* stand_by(void* unused) {
  pthread_barrier_wait(&ready);
  pthread_barrier_wait(&ready);
  return unused;
}

/* In namespaces of its own, so that no other process is affected. */
static int hide_proc(void) {
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && mount("none", "/proc", "tmpfs", 0, NULL) == 0;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  if (is(argv[1], "no_proc") && !hide_proc()) return cannot_here;
  if (is(argv[1], "no_queue")) {
    if (getuid() == 0 && setuid(nobody) != 0) return cannot_here;
    set_limit(RLIMIT_SIGPENDING, 0);
  }
  pthread_barrier_init(&ready, NULL, 2);
  start_thread_with(mib, stand_by, NULL);
  pthread_barrier_wait(&ready);
  fault();
  return 0;
}
