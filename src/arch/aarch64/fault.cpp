#if defined(__aarch64__)

#include <ucontext.h>

#include "arch/registers.hpp"
#include "base/byte_reader.hpp"

namespace unspool::arch {
namespace {

FaultAccess decode_syndrome(uint64_t syndrome) {
  constexpr uint64_t instruction_abort = 0x20;
  constexpr uint64_t data_abort = 0x24;
  constexpr uint64_t write_bit = 1 << 6;
  const uint64_t exception_class = syndrome >> 26 & 0x3f;
  if (exception_class == instruction_abort) return FaultAccess::execute;
  if (exception_class != data_abort) return FaultAccess::unknown;
  return (syndrome & write_bit) != 0 ? FaultAccess::write : FaultAccess::read;
}

}  // namespace

FaultAccess fault_access(const void* context) {
  constexpr uint32_t syndrome_magic = 0x45535201;
  constexpr uint32_t header_size = 8;
  ByteReader records(static_cast<const ucontext_t*>(context)->uc_mcontext.__reserved);
  while (true) {
    const uint32_t magic = records.u32();
    const uint32_t size = records.u32();
    if (size < header_size) return FaultAccess::unknown;
    if (magic == syndrome_magic) return decode_syndrome(records.u64());
    records.skip(size - header_size);
  }
}

bool may_have_faulted(const void* context) {
  return static_cast<const ucontext_t*>(context)->uc_mcontext.fault_address != 0;
}

}  // namespace unspool::arch

#endif
