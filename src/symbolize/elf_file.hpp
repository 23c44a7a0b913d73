#pragma once

#include "base/file_time.hpp"
#include "base/function_ref.hpp"
#include "elf/image.hpp"
#include "symbolize/context.hpp"

namespace unspool::symbolize {

/// An ELF file that stays mapped as long as the symbolizer lives. Thread-safe and signal-safe.
struct ElfFile {
  using Check = FunctionRef<Status(const elf::Image&)>;

  elf::Image image;
  /// As it was opened.
  std::string_view path;
  /// Absolute and free of symbolic links, where that is known.
  std::string_view real_path;
  elf::BuildId build_id;
  FileTime modified;
  /// False if the image is only known to be in memory.
  bool is_mapped = false;

  /// Maps the file, and keeps it only if `check` passes.
  static Result<ElfFile> open(const char* path, Arena& arena, Check check);

  /// Whether the file can still be read. False once it has been cut short, so that reading it would
  /// raise SIGBUS, or has been overwritten with another build. Costs a system call.
  bool is_intact() const;

  /// Takes bytes out of the process's resident set if they can be had again from the file.
  void drop_pages(Bytes part) const;
};

}  // namespace unspool::symbolize
