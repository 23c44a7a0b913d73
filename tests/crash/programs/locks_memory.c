/* locks_memory KIB_BEFORE KIB_AFTER THREADS: locks all its memory under the usual limit, having
 * mapped some, and then maps more and starts small threads. */
#include "subject.h"

static pthread_barrier_t all_started;

static void* wait_for_all(void* unused) {
  pthread_barrier_wait(&all_started);
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const size_t before = atol(argv[1]) * kib;
  const size_t after = atol(argv[2]) * kib;
  const int count = atoi(argv[3]);
  set_limit(RLIMIT_MEMLOCK, 8 * mib);
  /* The limit does not bind root. */
  if (geteuid() == 0) CHECK(setuid(65534) == 0);

  if (before > 0) map(before, PROT_READ | PROT_WRITE);
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  if (after > 0) map(after, PROT_READ | PROT_WRITE);
  pthread_t threads[count + 1];
  pthread_barrier_init(&all_started, NULL, count + 1);
  for (int index = 0; index < count; ++index) {
    threads[index] = start_thread_with(64 * kib, wait_for_all, NULL);
  }
  wait_for_all(NULL);
  for (int index = 0; index < count; ++index) join(threads[index]);
  say("locked\n");
  return 0;
}
