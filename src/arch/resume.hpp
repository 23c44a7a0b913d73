#pragma once

#include "arch/registers.hpp"

// Continuing execution in a frame that a walk has found. Everything here is thread-safe and
// signal-safe.

namespace unspool::arch {

/// AArch64's d8 to d15. x86-64 has no such registers, and ignores them.
using PreservedVectors = std::array<uint64_t, 8>;

#if defined(__aarch64__)
void save_vectors(PreservedVectors& vectors) asm("unspool_arch_save_vectors");

/// The top of the guarded control stack, on which the processor keeps a copy of each return
/// address; 0 if this thread has none. The top entry is that of the calling function.
[[gnu::always_inline]] inline Address guarded_stack_pointer() {
  Address top = 0;
  // CHKFEAT clears the bit if the stack is on, and does nothing on older processors.
  asm volatile("mov x16, #1\n\thint #40\n\tcbnz x16, 1f\n\tmrs %0, s3_3_c2_c5_1\n1:"
               : "+r"(top)
               :
               : "x16");
  return top;
}
#else
inline void save_vectors(PreservedVectors& /*vectors*/) {}
inline Address guarded_stack_pointer() { return 0; }
#endif

/// Continues with these registers, but for two that no call preserves: r10 and r11, or x16 and x17.
/// `guarded_return` is the entry of the guarded control stack that leads to the frame, or 0.
[[noreturn]] void resume(const Registers& registers, const PreservedVectors& vectors,
                         Address guarded_return) asm("unspool_arch_resume");

}  // namespace unspool::arch
