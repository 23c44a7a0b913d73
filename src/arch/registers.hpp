#pragma once

#include <array>

#include "arch/architecture.hpp"
#include "arch/host.hpp"
#include "base/result.hpp"

// Getting a thread's registers, and what a signal's context says of a fault. Everything here is
// thread-safe and signal-safe.

namespace unspool::arch {

/// The general registers of one thread, indexed as `Architecture::register_names` is, and then the
/// one of aarch64/vector_length.hpp, or 0.
using Registers = std::array<uint64_t, max_registers + 1>;
inline constexpr size_t vector_granules = max_registers;

/// From a `ucontext_t` of this process.
Registers registers_from_context(const void* context);

/// From a `user_regs_struct`, as ptrace and core files have it.
Result<Registers> registers_from_status(const Architecture& architecture, Bytes status);

/// What else ptrace and core files tell of a thread.
struct OtherRegisters {
  /// Takes what a whole `user_regs_struct` has of these.
  static OtherRegisters from_status(const Architecture& architecture, Bytes status);

  /// The register set of AArch64 that holds `thread_pointer`.
  static constexpr uint32_t thread_pointer_set = 0x401;  // NT_ARM_TLS

  /// On x86-64: the system call that it is in, or a negative number.
  std::optional<int64_t> call_number;
  Address thread_pointer = 0;
  /// NT_FPREGSET, which is borrowed.
  Bytes vector_set;
};

/// Stores the callee-saved registers, and sp and pc as they are once this returns.
void save_registers(Registers& registers) asm("unspool_arch_save_registers");

enum class FaultAccess : uint8_t { unknown, read, write, execute };

/// What the instruction tried, given the `ucontext_t` of a SIGSEGV or SIGBUS in this process.
FaultAccess fault_access(const void* context);

/// How much of a `ucontext_t` `may_have_faulted` reads.
inline constexpr size_t fault_mark_end = 184;

/// False if the signal with this `ucontext_t` has not come from a faulting instruction.
bool may_have_faulted(const void* context);

}  // namespace unspool::arch
