#pragma once

#include <span>

#include "base/arena.hpp"
#include "dwarf/cfi_entry.hpp"

// Finds the FDE that covers an address. Everything here is thread-safe and signal-safe.

namespace unspool::dwarf {

inline constexpr Error no_fde{ErrorKind::not_found, "no unwind information"};

/// The start of .eh_frame_hdr, which is the linker's sorted index of .eh_frame.
struct EhFrameHeader {
  /// Enough bytes for `parse_eh_frame_header`.
  static constexpr size_t max_size = 24;
  /// Two signed 32-bit offsets from the header: a function's start, then its FDE.
  static constexpr size_t entry_size = 8;

  uint64_t eh_frame_address = 0;
  /// From the header to its sorted table.
  size_t table_offset = 0;
  /// 0 if there is no table, or it has another form than the one that linkers write.
  uint64_t entry_count = 0;
};

Result<EhFrameHeader> parse_eh_frame_header(Bytes bytes, uint64_t address);

/// A frame section with a sorted table of its FDEs. It borrows both.
class FdeIndex {
 public:
  /// Finds nothing.
  FdeIndex() = default;

  /// Uses the linker's table. `header_bytes` start at .eh_frame_hdr, which lies at `address`.
  static Result<FdeIndex> from_header(const FrameSection& section, Bytes header_bytes,
                                      uint64_t address);

  /// Scans the section, and skips damaged records and those of code outside `code`, which the
  /// linker has discarded.
  static Result<FdeIndex> build(const FrameSection& section, AddressRange code, Arena& arena);

  /// The FDE that covers `pc`, or `no_fde`.
  Result<Fde> find(uint64_t pc) const;

 private:
  struct Entry {
    uint64_t start;
    uint64_t fde;
  };

  size_t size() const { return built_.size() + table_.size() / EhFrameHeader::entry_size; }
  Entry entry(size_t index) const;

  FrameSection section_;
  /// One of these two is empty.
  std::span<const Entry> built_;
  Bytes table_;
  uint64_t table_base_ = 0;
};

}  // namespace unspool::dwarf
