/* Sends itself SIGWINCH, which does nothing unless it is the dump signal, at awkward moments. */
#include "subject.h"

static pthread_barrier_t ready;

static void* idle_with_tiny_stack(void* unused) {
  set_alternate_stack(2 * kib);
  pthread_barrier_wait(&ready);
  pthread_barrier_wait(&ready);
  return unused;
}

static void beside_tiny_stack(void) {
  pthread_barrier_init(&ready, NULL, 2);
  const pthread_t thread = start_thread_with(mib, idle_with_tiny_stack, NULL);
  pthread_barrier_wait(&ready);
  raise(SIGWINCH);
  pthread_barrier_wait(&ready);
  join(thread);
}

static void* ask_after(void* microseconds) {
  usleep((size_t)microseconds);
  raise(SIGWINCH);
  return NULL;
}

/* The delays sweep the request across the moment of the exec. */
static void race_with_exec(const char* self, size_t rounds) {
  if (rounds == 0) return;
  char left[32];
  snprintf(left, sizeof left, "%zu", rounds - 1);
  start_thread_with(mib, ask_after, (void*)(rounds * 41 % 400));
  usleep(200);
  CHECK(execl(self, self, "exec", left, NULL) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  install_if_linked();
  if (is(argv[1], "tiny_neighbour")) beside_tiny_stack();
  if (is(argv[1], "tiny_self")) set_alternate_stack(2 * kib), raise(SIGWINCH);
  if (is(argv[1], "exec")) race_with_exec(argv[0], atol(argv[2]));
  say("done\n");
  return 0;
}
