/* Ways for a static program to end, chosen by the first argument. */

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void on_fault(int signal) { _exit(signal == SIGSEGV ? 7 : 8); }

/* Or else the first thread may be caught in the part of clone that has no unwind information. */
static volatile int all_are_started;

__attribute__((noinline)) static void* poke(void* pointer) {
  while (!all_are_started) usleep(100);
  *(volatile int*)pointer = 1;
  return NULL;
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "exec") == 0) execv(argv[2], argv + 2);
  if (strcmp(argv[1], "handled") == 0) signal(SIGSEGV, on_fault);
  assert(argc == 2);
  printf("ready as %d, %s\n", getpid(), wait(NULL) < 0 ? "childless" : "with a child");
  fflush(stdout);
  if (strcmp(argv[1], "exit") == 0) return 3;
  if (strcmp(argv[1], "wait") == 0) pause();
  if (strcmp(argv[1], "clone") == 0) {
    if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0) __builtin_trap();
    waitpid(-1, NULL, __WALL);
  }
  pthread_t thread;
  for (int left = strcmp(argv[1], "crowd") == 0 ? 16 : 1; left > 0; --left) {
    pthread_create(&thread, NULL, poke, NULL);
  }
  all_are_started = 1;
  return pthread_join(thread, NULL);
}
