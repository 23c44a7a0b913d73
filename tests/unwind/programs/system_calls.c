#include "system_calls.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>

static _Atomic long calls;
static _Atomic int mappings_are_refused;

long count_system_calls(void) { return calls; }
void refuse_mappings(int is_refused) { mappings_are_refused = is_refused; }

/* In a static program there is no other `syscall` to pass the call to. */
static long enter_kernel(long number, const long* words) {
#ifdef __x86_64__
  register long r10 __asm__("r10") = words[3], r8 __asm__("r8") = words[4];
  register long r9 __asm__("r9") = words[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#else
  register long x0 __asm__("x0") = words[0], x1 __asm__("x1") = words[1];
  register long x2 __asm__("x2") = words[2], x3 __asm__("x3") = words[3];
  register long x4 __asm__("x4") = words[4], x5 __asm__("x5") = words[5];
  register long x8 __asm__("x8") = number;
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                   : "memory");
  return x0;
#endif
}

long syscall(long number, ...) {
  enum { max_error_number = 4095 };
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
  va_end(arguments);
  ++calls;
  const long answer =
      number == SYS_mmap && mappings_are_refused ? -ENOMEM : enter_kernel(number, words);
  if (answer >= 0 || answer < -max_error_number) return answer;
  errno = (int)-answer;
  return -1;
}
