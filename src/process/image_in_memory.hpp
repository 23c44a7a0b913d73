#pragma once

#include <array>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "elf/image.hpp"
#include "process/buffered_memory.hpp"
#include "process/module.hpp"

// What can be learned of a module from the memory of another process or a core. Thread-safe.

namespace unspool::process {

/// The page that holds an image's ELF header and program headers.
class HeaderPage {
 public:
  HeaderPage(BufferedMemory& memory, Address address) : size_(memory.fetch(address, bytes_)) {}

  /// `ErrorKind::unsupported` for anything but a program or library that we can unwind. The image
  /// borrows this page.
  Result<elf::Image> parse() const;

 private:
  std::array<uint8_t, sys::min_page_size> bytes_;
  size_t size_;
};

/// The bias of an image whose ELF header is at `header`.
uint64_t bias_of(const elf::Image& headers, Address header);

/// The range and bias of a module with these headers, and the build ID that `memory` has for it.
Module place_module(const elf::Image& headers, uint64_t bias, BufferedMemory& memory);

/// The vDSO, with a copy of its image.
Result<Module> copy_vdso(BufferedMemory& memory, Address header, Arena& arena);

/// A stand-in for a lost file: its unwind tables and dynamic symbols, with no sections.
Result<Bytes> copy_loaded_image(BufferedMemory& memory, const Module& module, Arena& arena);

/// False if the module's first page is known and is not the file's. A weak substitute for a build
/// ID: it covers the sizes of all segments.
bool may_be_file_of(const Module& module, const elf::Image& file, BufferedMemory& memory);

}  // namespace unspool::process
