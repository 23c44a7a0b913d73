/* Link it so that there are gaps between its segments. It faults in the vDSO, through the plugin
   that is its second argument, if there is one. With "wait" it waits there instead. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <unspool/crash.h>

static int waits;

__attribute__((noinline)) static void innermost(void) {
  if (waits) {
    puts("ready");
    fflush(stdout);
    pause();
  }
  clock_gettime(CLOCK_MONOTONIC, (struct timespec*)16);
  __asm__ volatile("");
}

#ifdef PLUGIN
void in_the_gap(void (*callee)(void)) {
  callee();
  __asm__ volatile("");
}
#else
int main(int argc, char** argv) {
  waits = strcmp(argv[1], "wait") == 0;
  unspool_install_crash_handler(NULL);
#ifdef WITH_PLUGIN
  void (*in_the_gap)(void (*)(void)) = dlsym(dlopen(argv[2], RTLD_NOW), "in_the_gap");
  extern char __executable_start, end;
  if ((char*)in_the_gap < &__executable_start || (char*)in_the_gap > &end) return 2;
  in_the_gap(innermost);
#else
  innermost();
#endif
  return argc;
}
#endif
