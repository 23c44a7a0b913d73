#pragma once

#include "dwarf/cfi_index.hpp"
#include "elf/image.hpp"

namespace unspool::unwind {

/// The call frame information of an ELF file, in file addresses. Thread-safe and signal-safe.
class FileTables {
 public:
  /// Finds nothing.
  FileTables() = default;

  /// Reads .eh_frame, with or without .eh_frame_hdr or section headers, and .debug_frame.
  /// The image and the arena must outlive the result. Needs up to 16 KiB of stack.
  static Result<FileTables> load(const elf::Image& image, Arena& arena);

  /// The same by the section headers alone, for a separate debug file or a JIT's object.
  static Result<FileTables> load_sections(const elf::Image& image, Arena& arena);

  Result<dwarf::Fde> find(FileAddress address) const;

 private:
  static Result<FileTables> index_sections(const elf::Image& image, AddressRange code,
                                           const Result<dwarf::FdeIndex>& linker_index,
                                           Arena& arena);

  dwarf::FdeIndex eh_frame_;
  dwarf::FdeIndex debug_frame_;
};

}  // namespace unspool::unwind
