#include "base/direct_call.hpp"

#include <cerrno>

namespace unspool::sys {

long enter_kernel(long number, const CallArguments& arguments) {
  const auto is_allowed = is_call_allowed.load(std::memory_order_acquire);
  if (is_allowed != nullptr && !is_allowed(number, arguments)) return -EPERM;
  const auto [a, b, c, d, e, f] = arguments;
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#endif
}

}  // namespace unspool::sys
