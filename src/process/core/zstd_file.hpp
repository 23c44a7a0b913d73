#pragma once

#include <array>

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/page_vector.hpp"

struct ZSTD_DCtx_s;

namespace unspool::process {

/// Reads anywhere in a zstd file, which can only be expanded from its start. It keeps the parts
/// that were announced or read, and starts again for any other part that it has passed.
/// For one thread at a time.
class ZstdFile {
 public:
  static constexpr uint64_t max_expanded_size = uint64_t{4} << 40;
  /// The most expanded bytes that are kept. Zeros do not count.
  static constexpr uint64_t max_kept_size = uint64_t{4} << 30;
  static constexpr unsigned max_passes = 16;

  static bool has_magic(Bytes start);

  /// Borrows the descriptor.
  explicit ZstdFile(int descriptor) : descriptor_(descriptor) {}

  /// As in `CoreStream`.
  size_t read(uint64_t offset, std::span<uint8_t> out);
  void expect(uint64_t offset, uint64_t size);
  uint64_t at_hand(uint64_t offset, uint64_t size) const;
  bool gather();
  bool reaches(uint64_t size);
  Status damage() const { return damage_; }

 private:
  static constexpr size_t chunk_size = size_t{16} << 10;

  /// A kept piece of the expanded file: one chunk, or any number that hold only zeros.
  struct Part {
    AddressRange range;
    /// Null for zeros.
    const uint8_t* bytes;
  };

  static const Part* find(std::span<const Part> parts, uint64_t offset);
  const Part* recover(uint64_t offset);
  bool start_pass();
  void advance_to(uint64_t offset);
  size_t expand_chunk();
  void keep_chunk(size_t size);

  int descriptor_;
  ScopedArena arena_;
  ZSTD_DCtx_s* context_ = nullptr;
  unsigned passes_ = 0;
  Status damage_;

  /// In the expanded file: how far this pass and any pass have come, and its size once known.
  uint64_t position_ = 0;
  uint64_t farthest_ = 0;
  uint64_t size_ = max_expanded_size;

  PageVector<AddressRange> wanted_;
  /// In order, except during `advance_to`.
  PageVector<Part> kept_;
  uint64_t kept_size_ = 0;
  uint64_t read_around_ = 0;

  uint64_t input_offset_ = 0;
  Bytes unread_;
  std::array<uint8_t, size_t{128} << 10> input_;
  std::array<uint8_t, chunk_size> chunk_;
};

}  // namespace unspool::process
