/* Built twice, with different names and frame sizes. */
#ifndef SIZE
#define SIZE 8
#endif

__attribute__((noipa)) static void NAME(void (*callee)(void)) {
  volatile char pad[SIZE];
  pad[0] = 0;
  callee();
  pad[1] = pad[0];
}

void enter(void (*callee)(void)) { NAME(callee); }
