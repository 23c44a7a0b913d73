/* Crashes with none left of something that a crash handler may want. */
#include "subject.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Neighbours differ in protection, so that the kernel cannot merge them. */
static void use_up_mappings(void) {
  int protection = PROT_NONE;
  while (mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    protection ^= PROT_READ;
  }
}

static void use_up_descriptors(void) {
  set_limit(RLIMIT_NOFILE, 32);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

static pthread_barrier_t ready;

FRAME void* fault_when_ready(void* unused) {
  pthread_barrier_wait(&ready);
  fault();
  return unused;
}

/* Ends as if all were well, should it still be running once the report has begun. */
static int race_with_crash(void) {
  pthread_barrier_init(&ready, NULL, 2);
  start_thread_with(mib, fault_when_ready, NULL);
  set_limit(RLIMIT_SIGPENDING, 0);
  pthread_barrier_wait(&ready);
  for (struct stat err; fstat(STDERR_FILENO, &err) == 0 && err.st_size == 0;) usleep(100);
  return 0;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  if (is(argv[1], "signal_queue")) return race_with_crash();
  if (is(argv[1], "crowded_overflow")) {
    for (int count = 0; count < 3000; ++count) start_thread_with(64 * kib, idle, NULL);
    use_up_mappings();
    return descend(16);
  }
  const int all = is(argv[1], "everything");
  printf("%p\n", (void*)fault);
  fflush(stdout);
  if (all) use_up_descriptors(), set_limit(RLIMIT_SIGPENDING, 0), set_limit(RLIMIT_NPROC, 0);
  if (all || is(argv[1], "mappings")) use_up_mappings();
  if (all || is(argv[1], "address_space")) set_limit(RLIMIT_AS, 0);
  fault();
  return 0;
}
