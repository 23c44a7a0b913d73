#pragma once

#include "base/address.hpp"
#include "dwarf/pointer_encoding.hpp"

// The records of .eh_frame and .debug_frame, the sections of call frame information (CFI) that say
// how to find each function's caller. Only for 64-bit little-endian targets. Addresses come out in
// the terms in which the record's own address goes in. Everything here is signal-safe.

namespace unspool::dwarf {

enum class FrameFormat : uint8_t { eh_frame, debug_frame };

/// The start of a record: whether it is a `Cie` or an `Fde`, and its size from its length field on.
struct EntryHeader {
  enum class Kind : uint8_t { cie, fde, terminator };

  /// Enough bytes for `parse_entry_header`, whichever form the record has.
  static constexpr size_t max_size = 20;

  Kind kind;
  /// Of the length and ID fields.
  uint8_t header_size;
  uint64_t total_size;
  /// For an FDE: its CIE's address in .eh_frame, or its offset in .debug_frame.
  uint64_t cie;
};

/// A common information entry (CIE): the settings and first instructions that many FDEs share.
struct Cie {
  Bytes instructions;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  /// The function that handles exceptions for the code's language.
  EncodedPointer personality;
  uint32_t return_address_column = 0;
  uint8_t address_encoding = pointer_encoding::absptr;
  uint8_t lsda_encoding = pointer_encoding::omit;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  FrameFormat format = FrameFormat::eh_frame;
};

/// A frame description entry (FDE): how to unwind from one stretch of code, usually a function.
struct Fde {
  Cie cie;
  AddressRange range;
  Bytes instructions;
  uint64_t instructions_address = 0;
  /// The language-specific data area, which tells `personality` of the code's handlers.
  EncodedPointer lsda;
};

/// These parse one record. `bytes` start at the record, which lies at `address`, and may go on past
/// it. `text` is as in `FrameSection`.
Result<EntryHeader> parse_entry_header(Bytes bytes, uint64_t address, FrameFormat format);
Result<Cie> parse_cie(Bytes bytes, uint64_t address, FrameFormat format);
Result<Fde> parse_fde(Bytes bytes, uint64_t address, FrameFormat format, const Cie& cie,
                      uint64_t text = 0);

/// A whole section of such records, or any stretch of memory that contains one.
struct FrameSection {
  Bytes bytes;
  /// 0 for .debug_frame.
  uint64_t address = 0;
  FrameFormat format = FrameFormat::eh_frame;
  /// The start of the code, from which some JITs count their functions' addresses.
  uint64_t text = 0;

  Result<EntryHeader> header_at(uint64_t entry_address) const;
  Result<Fde> fde_at(uint64_t entry_address) const;
};

}  // namespace unspool::dwarf
