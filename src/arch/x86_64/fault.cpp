#if defined(__x86_64__)

#include <ucontext.h>

#include "arch/registers.hpp"

namespace unspool::arch {

FaultAccess fault_access(const void* context) {
  constexpr greg_t page_fault = 14;
  constexpr greg_t write_bit = 1 << 1;
  constexpr greg_t fetch_bit = 1 << 4;
  const greg_t* saved = static_cast<const ucontext_t*>(context)->uc_mcontext.gregs;
  if (saved[REG_TRAPNO] != page_fault) return FaultAccess::unknown;
  if ((saved[REG_ERR] & fetch_bit) != 0) return FaultAccess::execute;
  return (saved[REG_ERR] & write_bit) != 0 ? FaultAccess::write : FaultAccess::read;
}

bool may_have_faulted(const void* context) {
  // The processor sets this flag in the state that it saves for a fault.
  constexpr greg_t resume_flag = 1 << 16;
  return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] & resume_flag) != 0;
}

}  // namespace unspool::arch

#endif
