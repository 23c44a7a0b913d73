#pragma once

#include "arch/registers.hpp"

// Continuing execution in a frame that a walk has found. Everything here is thread-safe and
// signal-safe.

namespace unspool::arch {

/// AArch64's d8 to d15. x86-64 has no such registers, and ignores them.
using PreservedVectors = std::array<uint64_t, 8>;

#if defined(__aarch64__)
void save_vectors(PreservedVectors& vectors) asm("unspool_arch_save_vectors");
#else
inline void save_vectors(PreservedVectors& /*vectors*/) {}
#endif

/// Continues with these registers, but for two that no call preserves: r10 and r11, or x16 and x17.
[[noreturn]] void resume(const Registers& registers,
                         const PreservedVectors& vectors) asm("unspool_arch_resume");

}  // namespace unspool::arch
