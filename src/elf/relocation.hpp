#pragma once

#include <span>

#include "base/arena.hpp"
#include "elf/image.hpp"

// Reading the debug information of a file that is not linked yet. Thread-safe and signal-safe.

namespace unspool::elf {

/// Where a file's sections lie. All sections of a relocatable object start at 0, so they are given
/// addresses one after another, as a linker would. Other files' stay where they are.
class Layout {
 public:
  Layout() = default;
  static Result<Layout> of(const Image& image, Arena& arena);
  /// For an object that a JIT has loaded: its section headers say where each section is.
  static Result<Layout> as_loaded(const Image& image, Arena& arena);

  bool is_relocatable() const { return !starts_.empty(); }
  /// What to add to a symbol's value, or to the address of the section with this index.
  uint64_t shift(size_t section) const { return section < starts_.size() ? starts_[section] : 0; }
  AddressRange range(const Section& section) const {
    const FileAddress start = is_relocatable() ? shift(section.index) : section.address;
    return {start, start + section.size};
  }
  /// From the start of the first executable section to the end of the last.
  AddressRange code() const { return code_; }

 private:
  void find_code(const Image& image);

  std::span<const FileAddress> starts_;
  AddressRange code_;
};

/// Whether any debug section has relocations. Without them none can refer to an object's code.
bool has_debug_relocations(const Image& image);

/// Applies a relocatable object's relocations for `section` to a copy of its contents. Fails if
/// one that a line may depend on cannot be applied.
Status relocate(const Image& image, const Layout& layout, const Section& section,
                std::span<uint8_t> contents);

}  // namespace unspool::elf
