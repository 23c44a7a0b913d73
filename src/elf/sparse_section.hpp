#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "elf/compression.hpp"

namespace unspool::elf {

/// A compressed section of which only the pages that are asked for take memory. The stream can be
/// read only in order, so it is read up to the last of those, and the decompressor's state is saved
/// now and then on the way, to go back to. In any order of requests, it is read less than three
/// times. Signal-safe; for one thread at a time. A call may be abandoned at any instruction.
class SparseSection {
 public:
  /// Null if expanding all of the section takes hardly more memory, or is the only way.
  static Result<SparseSection*> create(const Compressed& stored, Arena& arena);

  /// Zeros, where it has not been expanded.
  Bytes bytes() const { return bytes_; }
  Bytes stream() const { return stored_.stream; }

  /// Expands as much of this part as lies in the section. `after_reading` is called for each
  /// megabyte or so, for the owner to unload the stream's pages.
  Status expand(uint64_t offset, uint64_t size, FunctionRef<void()> after_reading);

 private:
  static constexpr size_t no_block = SIZE_MAX;

  Status read_block(size_t wanted, FunctionRef<void()> after_reading);
  Status keep_pages(size_t first, size_t last, FunctionRef<void()> after_reading);
  Status expand_all();

  Compressed stored_;
  const codecs::Resumable* codec_ = nullptr;
  Arena* arena_ = nullptr;
  std::span<uint8_t> bytes_;
  std::span<std::atomic<bool>> has_page_;
  std::span<uint8_t> state_;
  /// The decompressor gives one block at a time. This has the one before `next_block_`, which is
  /// `no_block` while the state is changing.
  std::span<uint8_t> block_;
  std::atomic<size_t> next_block_{no_block};
  /// Copies of the state, one for each `blocks_between_saves_`; null where there is none yet.
  std::span<std::atomic<const uint8_t*>> saved_;
  size_t blocks_between_saves_ = 0;
  size_t blocks_seen_ = 0;
  size_t blocks_read_again_ = 0;
  /// Set once all has been expanded in one go, or that has failed.
  std::optional<Status> whole_;
};

}  // namespace unspool::elf
