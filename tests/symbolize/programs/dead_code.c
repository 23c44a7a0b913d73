/* With --gc-sections, the debug information of `dead` stays behind at address 0, from where it
   reaches over all the live code. */
volatile int sink;

static inline __attribute__((always_inline)) void pad(void) {
  __asm__ volatile(".rept 16384\nnop\n.endr");
}

void dead(void) {
  pad();
  sink = 1;
  pad();
  sink = 2;
  pad();
}

__attribute__((noinline)) void live(void) {
  __asm__ volatile(".globl probe_live\nprobe_live: nop"); /* at:live */
}

int main(void) {
  live();
  return 0;
}
