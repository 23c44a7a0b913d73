/* Crashes with a thread in a state that ordinary code does not expect. */
#include "subject.h"

#include <stddef.h>

#ifdef __x86_64__
#include <asm/prctl.h>
#include <sys/syscall.h>
#endif

static pthread_barrier_t ready;

/* Where glibc has the record that it shares with the kernel, which kills a thread that damages it
   without running any handler. */
extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));

/* Both the C library's record of the thread and the thread-local variables lie this close. */
FRAME void* smash_tls(void* byte) {
  volatile char* middle = __builtin_thread_pointer();
  const ptrdiff_t spared = &rseq_offset != NULL ? rseq_offset : kib;
  for (int offset = -kib; offset < kib; ++offset) {
    if (offset < spared || offset >= spared + 32) middle[offset] = (char)(size_t)byte;
  }
  fault();
  return NULL;
}

FRAME void* lose_thread_pointer(void* unused) {
#ifdef __x86_64__
  syscall(SYS_arch_prctl, ARCH_SET_FS, 0);
#else
  __asm__ volatile("msr tpidr_el0, xzr");
#endif
  fault();
  return unused;
}

FRAME void check_alignment(int misaligns) {
#ifdef __x86_64__
  static long words[2];
  __asm__ volatile("pushfq; orq $0x40000, (%%rsp); popfq" ::: "memory", "cc");
  if (misaligns) __asm__ volatile("movl $1, 1(%0)" : : "r"(words) : "memory");
#else
  (void)misaligns;
#endif
  fault();
}

FRAME void* idle_with_tiny_stack(void* unused) {
  set_alternate_stack(2 * kib);
  pthread_barrier_wait(&ready);
  pthread_barrier_wait(&ready);
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  if (is(argv[1], "tls_of_main")) smash_tls((void*)0x41);
  if (is(argv[1], "tls_of_worker")) join(start_thread_with(mib, smash_tls, (void*)0x41));
  if (is(argv[1], "tls_zeroed")) join(start_thread_with(mib, smash_tls, NULL));
  if (is(argv[1], "no_thread_pointer")) join(start_thread_with(mib, lose_thread_pointer, NULL));
  if (is(argv[1], "alignment_check")) check_alignment(0);
  if (is(argv[1], "misaligned")) check_alignment(1);
  if (is(argv[1], "tiny_neighbour")) {
    pthread_barrier_init(&ready, NULL, 2);
    start_thread_with(mib, idle_with_tiny_stack, NULL);
    pthread_barrier_wait(&ready);
    fault();
  }
  return 0;
}
