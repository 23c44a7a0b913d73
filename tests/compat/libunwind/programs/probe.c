/* Has no frame pointers, and does in its innermost function what its argument's letter says. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void* volatile block;
static volatile unsigned long sum;

__attribute__((noipa)) static void innermost(char task) {
  if (task == 's') getppid();
  if (task == 'm') block = malloc(7654321);
  while (task == 'c' && clock() < CLOCKS_PER_SEC / 3) {
    for (int i = 0; i < 2000000; i++) sum += i;
  }
}

__attribute__((noipa)) static void middle(char task) {
  volatile char pad[72] = {task};
  innermost(pad[0]);
}

int main(int argc, char** argv) {
  middle(argv[argc - 1][0]);
  return 0;
}
