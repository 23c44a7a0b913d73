#pragma once

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/system.hpp"

namespace unspool::process {

class ZstdFile;

/// The bytes of a core file, which may be compressed with zstd. For one thread at a time.
class CoreStream {
 public:
  CoreStream() = default;
  ~CoreStream();

  Status open(const char* path);

  /// Copies from `offset` of the expanded file, and returns how many bytes there were.
  size_t read(uint64_t offset, std::span<uint8_t> out);

  /// A copy, which is shorter than asked if the file is.
  Result<Bytes> copy(uint64_t offset, uint64_t size, Arena& arena);

  /// Announces a read. A compressed file keeps these bytes when it comes past them.
  void expect(uint64_t offset, uint64_t size);

  bool is_compressed() const { return compressed_ != nullptr; }

  /// How many of these bytes can be asked for without expanding anything.
  uint64_t at_hand(uint64_t offset, uint64_t size) const;

  /// Expands what was announced, in one pass. False if nothing was missing, or no pass is left.
  bool gather();

  /// Whether the file has that many bytes. Expands a compressed one that far.
  bool reaches(uint64_t size);

  /// Why a compressed file ends early, if not because it was cut.
  Status damage() const;

 private:
  sys::File file_;
  uint64_t size_ = 0;
  ScopedArena arena_;
  ZstdFile* compressed_ = nullptr;
};

}  // namespace unspool::process
