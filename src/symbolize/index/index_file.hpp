#pragma once

#include "gsym/index.hpp"
#include "symbolize/elf_file.hpp"

namespace unspool::symbolize {

/// An index that stays mapped as long as the symbolizer lives. Thread-safe and signal-safe.
struct IndexFile {
  using Check = FunctionRef<Status(const gsym::Index&)>;

  gsym::Index index;
  std::string_view path;
  FileTime modified;

  /// Maps the file, and keeps it only if `check` passes.
  static Result<IndexFile> open(const char* path, Arena& arena, Check check);
  /// The one in a binary's `.gsym` section.
  static Result<IndexFile> in_section_of(const ElfFile& binary, Arena& arena, Check check);

  /// As `ElfFile::is_intact`.
  bool is_intact() const;
};

}  // namespace unspool::symbolize
