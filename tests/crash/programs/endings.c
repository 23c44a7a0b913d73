/* Ends in the roundabout way that argv[1] names. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* way;
static int* volatile null_pointer;

static int is(const char* name) { return strcmp(way, name) == 0; }

__attribute__((noinline)) static void* fault(void* unused) {
  *null_pointer = 1;
  return unused;
}

static void* do_nothing(void* unused) { return unused; }

static void handle(int number) {
  if (is("handler_forks")) {
    if (fork() == 0) _exit(0);
    wait(NULL);
    _exit(3);
  }
  signal(number, SIG_DFL);
  kill(getpid(), is("handler_kills") ? SIGKILL : number);
  for (;;) pause();
}

int main(int argc, char** argv) {
  way = argv[argc - 1];
  if (is("abort")) abort();
  if (is("breakpoint")) {
#ifdef __x86_64__
    __asm__ volatile("int3");
#else
    __asm__ volatile("brk 0");
#endif
    return 0;
  }
  if (is("signal_from_child")) {
    if (fork() == 0) _exit(kill(getppid(), SIGSEGV));
    wait(NULL);
    return 0;
  }
  if (is("vfork")) {
    if (vfork() == 0) _exit(fault(NULL) != NULL);
    abort();
  }
  if (!is("healthy")) signal(SIGSEGV, handle);
  pthread_t thread;
  pthread_create(&thread, NULL, is("healthy") ? do_nothing : fault, NULL);
  return pthread_join(thread, NULL);
}
