/* tight_space WHEN WORK: uses three quarters of 32 MiB of address space. The limit is set "now", or
 * inherited through "exec". */
#include "subject.h"

enum { thread_count = 20 };

static pthread_barrier_t all_started;

static void* wait_for_all(void* unused) {
  pthread_barrier_wait(&all_started);
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  if (!is(argv[1], "inherited")) set_limit(RLIMIT_AS, 32 * mib);
  if (is(argv[1], "exec")) CHECK(execl(argv[0], argv[0], "inherited", argv[2], NULL) == 0);
  if (is(argv[2], "threads")) {
    pthread_barrier_init(&all_started, NULL, thread_count + 1);
    for (int index = 0; index < thread_count; ++index) start_thread_with(mib, wait_for_all, NULL);
    wait_for_all(NULL);
    map(4 * mib, PROT_READ | PROT_WRITE);
  } else {
    map(24 * mib, PROT_READ | PROT_WRITE);
  }
  say("done\n");
  return 0;
}
