#pragma once

#include "base/arena.hpp"
#include "elf/codecs.hpp"
#include "elf/image.hpp"
#include "elf/pages.hpp"

// Expands compressed debug sections. Everything here is thread-safe and signal-safe, and needs up
// to 16 KiB of stack.

namespace unspool::elf {

/// The most that a section or a MiniDebugInfo image may expand to, and by what factor.
inline constexpr uint64_t max_expanded_size = uint64_t{32} << 30;
inline constexpr uint64_t max_expansion = 4096;

/// Finds ".debug_x", or else the same section under its old compressed name ".zdebug_x".
std::optional<Section> find_debug_section(const Image& image, std::string_view name);

bool is_compressed(const Image& image, const Section& section);

/// What a compressed section holds.
struct Compressed {
  bool is_zstd = false;
  /// When it is expanded.
  uint64_t size = 0;
  Bytes stream;

  static Result<Compressed> read(const Image& image, const Section& section);

  /// `out` must have `size` bytes.
  Status expand(std::span<uint8_t> out) const {
    return is_zstd ? codecs::expand_zstd(stream, out) : codecs::expand_zlib(stream, out);
  }
};

/// A writable copy of a section's contents, expanded if stored with zlib or zstd.
Result<Pages> copy_section(const Image& image, const Section& section);

/// A section's contents: in place, or expanded into `arena` if stored with zlib or zstd.
Result<Bytes> section_contents(const Image& image, const Section& section, Arena& arena);

/// The contents of a whole xz stream, as .gnu_debugdata holds one.
Result<Bytes> expand_xz(Bytes stream, Arena& arena);

}  // namespace unspool::elf
