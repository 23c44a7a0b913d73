#pragma once

#include "arch/aarch64/description.hpp"

namespace unspool::arch {

inline constexpr const Architecture& host = aarch64::description;

inline uint64_t host_code_mask() {
  // XPACLRI clears the signature's bits, and does nothing on processors that cannot sign.
  uint64_t mask = (uint64_t{1} << 55) - 1;
  asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(mask) : : "x30");
  return mask;
}

[[gnu::always_inline]] inline Address stack_pointer_before_call() {
#if __has_builtin(__builtin_sponentry)
  return to_address(__builtin_sponentry());
#elif defined(__clang__)
#error "clang before 15 cannot tell the stack pointer on entry to a function"
#else
  return to_address(__builtin_dwarf_cfa());
#endif
}

}  // namespace unspool::arch
