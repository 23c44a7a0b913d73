/* Prints the address of a function and its own first, and waits to be looked at. */
#include <stdio.h>
#include <unistd.h>

extern char __executable_start[];

static __attribute__((noinline)) int NAME(void) { return pause(); } /* at:waiter */

int main(void) {
  printf("%p %p ready\n", (void*)NAME, (void*)__executable_start);
  fflush(stdout);
  return NAME();
}
