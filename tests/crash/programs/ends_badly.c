/* Overflows its stack in what runs after a thread's or the program's own work is over. */
#include "subject.h"

#include <limits.h>

static const char* moment = "";
static pthread_key_t key;

/* The value counts the rounds of destructors that are left. */
FRAME void destroy_value(void* value) {
  if ((size_t)value == 1) descend(100);
  pthread_setspecific(key, (char*)value - 1);
}

static void* set_value(void* rounds) {
  prepare_thread_if_linked();
  CHECK(pthread_key_create(&key, destroy_value) == 0);
  pthread_setspecific(key, rounds);
  return NULL;
}

FRAME void at_exit(void) { descend(100); }

static void* outlive_main(void* main_thread) {
  prepare_thread_if_linked();
  join((pthread_t)main_thread);
  return NULL;
}

__attribute__((destructor)) FRAME void tear_down(void) {
  if (is(moment, "destructor")) descend(100);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  moment = argv[1];
  if (is(moment, "key")) join(start_thread_with(mib, set_value, (void*)1));
  if (is(moment, "key_last_round")) {
    join(start_thread_with(mib, set_value, (void*)PTHREAD_DESTRUCTOR_ITERATIONS));
  }
  if (is(moment, "key_of_main")) set_value((void*)1), pthread_exit(NULL);
  if (is(moment, "exit_of_last_thread")) {
    atexit(at_exit);
    start_thread_with(mib, outlive_main, (void*)pthread_self());
    pthread_exit(NULL);
  }
  return 0;
}
