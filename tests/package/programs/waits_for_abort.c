/* Blocks all signals and waits for them in one thread, as daemons do. With an argument it aborts
   instead. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unspool/crash.h>

static sigset_t all;

static void* wait_for_signal(void* unused) {
  int number = 0;
  kill(getpid(), SIGABRT);
  sigwait(&all, &number);
  printf("has received %d\n", number);
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  if (unspool_install_crash_handler(NULL) != 0) return 1;
  if (argc > 1) abort();
  sigset_t now;
  pthread_sigmask(SIG_BLOCK, NULL, &now);
  printf("is blocked: %d\n", sigismember(&now, SIGABRT));
  pthread_t thread;
  return pthread_create(&thread, NULL, wait_for_signal, NULL) || pthread_join(thread, NULL);
}
