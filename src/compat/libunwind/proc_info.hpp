#pragma once

#include <elf.h>

#include "compat/libunwind/abi.hpp"
#include "dwarf/cfi_entry.hpp"
#include "process/memory.hpp"

// Fills in `unw_proc_info_t`, whose last member programs built for 1.6 on AArch64 do not have.

namespace unspool::libunwind {

/// What our `unwind_info` means, kept in `unwind_info_size`. None of them needs releasing, which
/// suits callers whose put_unwind_info does nothing.
enum class InfoKind : int {
  /// The address of an FDE in the target.
  fde_in_target = 0x75730001,
  /// The procedure is this process's, and can simply be looked up again.
  local_code,
  /// Points to a `ModuleFde`.
  module_fde,
  /// Points to a `dwarf::Fde` in the addresses of its file, which starts at `start_ip`.
  file_fde,
};

/// An FDE in the addresses of its file.
struct ModuleFde {
  dwarf::Fde fde;
  uint64_t bias = 0;
};

inline void clear(unw_proc_info_t& info) {
  std::memset(&info, 0, offsetof(unw_proc_info_t, extra));
}

inline void attach(unw_proc_info_t& info, InfoKind kind, Address address) {
  info.unwind_info_size = static_cast<int>(kind);
  info.unwind_info = to_pointer(address);
}

/// Fills in `info` from an FDE. An indirect pointer that cannot be read, as in perf's samples, is
/// left 0.
inline void describe(const dwarf::Fde& fde, uint64_t bias, Address global_pointer,
                     process::Memory& memory, unw_proc_info_t& info) {
  const auto follow = [&](dwarf::EncodedPointer pointer, unw_word_t& field) {
    uint64_t value = pointer.address + bias;
    if (pointer.address != 0 && (!pointer.indirect || memory.read_word(value, value)))
      field = value;
  };
  clear(info);
  info.start_ip = fde.range.start + bias;
  info.end_ip = fde.range.end + bias;
  info.gp = global_pointer;
  info.format = UNW_INFO_FORMAT_TABLE;
  follow(fde.lsda, info.lsda);
  follow(fde.cie.personality, info.handler);
}

/// DT_PLTGOT of a dynamic section, or 0.
inline uint64_t find_global_pointer(Bytes dynamic_section) {
  for (ByteReader reader(dynamic_section); !reader.at_end();) {
    const uint64_t tag = reader.u64();
    const uint64_t value = reader.u64();
    if (tag == DT_PLTGOT) return value;
    if (tag == DT_NULL) break;
  }
  return 0;
}

}  // namespace unspool::libunwind
