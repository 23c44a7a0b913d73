#pragma once

#include <array>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "elf/image.hpp"
#include "process/memory.hpp"
#include "process/module_builder.hpp"

// What can be learned of a module from the memory of another process or a core. Thread-safe.

namespace unspool::process {

/// The page that holds an image's ELF header and program headers.
class HeaderPage {
 public:
  HeaderPage(Memory& memory, Address address) : size_(memory.fetch(address, bytes_)) {}

  /// `ErrorKind::unsupported` for anything but a program or library that we can unwind. The image
  /// borrows this page.
  Result<elf::Image> parse() const;

 private:
  std::array<uint8_t, sys::min_page_size> bytes_;
  size_t size_;
};

/// `build_module`, with the build ID that `memory` has.
Module module_in_memory(const elf::Image& headers, uint64_t bias, Memory& memory);

/// The vDSO, with a copy of its image.
Result<Module> copy_vdso(Memory& memory, Address header, Arena& arena);

/// A stand-in for a lost file: its unwind tables and dynamic symbols, with no sections.
Result<Bytes> copy_loaded_image(Memory& memory, const Module& module, Arena& arena);

}  // namespace unspool::process
