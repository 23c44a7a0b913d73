#include "arch/aarch64/vector_length.hpp"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/host.hpp"
#include "base/system.hpp"

namespace unspool::arch::aarch64 {
namespace {

constexpr uint32_t vector_set = 0x405;            // NT_ARM_SVE
constexpr uint32_t streaming_vector_set = 0x40b;  // NT_ARM_SSVE
constexpr size_t set_header_size = 16;

uint64_t granules_of(uint16_t bytes) { return bytes % 16 == 0 ? bytes / 8 : 0; }

}  // namespace

uint64_t own_vector_granules() {
#if defined(__aarch64__)
  constexpr uint64_t has_sve = 1 << 22;
  if ((sys::auxiliary_value(AT_HWCAP) & has_sve) == 0) return 0;
  uint64_t granules = 0;
  asm volatile(".inst 0x04e0e3e0\n\tmov %0, x0" : "=r"(granules) : : "x0");  // cntd x0
  return granules;
#else
  return 0;
#endif
}

uint64_t vector_granules_in_context(Address context,
                                    FunctionRef<bool(Address, uint64_t&)> read_word) {
  // After the registers come records, each starting with its kind and size.
  constexpr size_t first_record = 464;
  constexpr uint32_t vector_kind = 0x53564501;
  constexpr uint32_t continued_elsewhere_kind = 0x45585401;
  constexpr int max_records = 32;
  Address record = context + first_record;
  for (int left = max_records; left > 0; --left) {
    uint64_t header = 0;
    uint64_t contents = 0;
    if (!read_word(record, header) || header >> 32 == 0 || !read_word(record + 8, contents)) break;
    const auto kind = static_cast<uint32_t>(header);
    if (kind == vector_kind) return granules_of(static_cast<uint16_t>(contents));
    record = kind == continued_elsewhere_kind ? contents : record + (header >> 32);
  }
  return 0;
}

uint64_t vector_granules_in_set(uint32_t type, Bytes set) {
  constexpr size_t length_offset = 8;
  constexpr size_t flags_offset = 12;
  if (set.size() < set_header_size) return 0;
  // In streaming mode a thread has another length, and that set then holds its vectors.
  const bool holds_vectors = (load<uint16_t>(&set[flags_offset]) & 1) != 0;
  const bool applies = type == vector_set || (type == streaming_vector_set && holds_vectors);
  return applies ? granules_of(load<uint16_t>(&set[length_offset])) : 0;
}

uint64_t vector_granules_of_tracee(int thread) {
  if (host.elf_machine != EM_AARCH64) return 0;
  for (const uint32_t type : {streaming_vector_set, vector_set}) {
    uint8_t header[set_header_size]{};
    iovec buffer{header, sizeof header};
    if (sys::call(SYS_ptrace, PTRACE_GETREGSET, thread, type, &buffer) < 0) continue;
    if (const uint64_t granules = vector_granules_in_set(type, header)) return granules;
  }
  return 0;
}

}  // namespace unspool::arch::aarch64
