#pragma once

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/function_ref.hpp"

// A frame that holds SVE vectors has a size that depends on the thread's vector length. Its tables
// ask for that as the register VG: the length in granules of 8 bytes. These find it, and give 0
// where it is not known. All are thread-safe and signal-safe.

namespace unspool::arch::aarch64 {

/// That of the calling thread; 0 on any other processor.
uint64_t own_vector_granules();

/// From the `ucontext_t` of a signal.
uint64_t vector_granules_in_context(Address context,
                                    FunctionRef<bool(Address, uint64_t&)> read_word);

/// From a register set, as ptrace and core files have them; 0 for a set of another type. Of two
/// answers for one thread, that for the higher type holds.
uint64_t vector_granules_in_set(uint32_t type, Bytes set);

/// That of a thread which the calling one has stopped with ptrace.
uint64_t vector_granules_of_tracee(int thread);

}  // namespace unspool::arch::aarch64
