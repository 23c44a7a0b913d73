#pragma once

#include <optional>

#include "base/page_vector.hpp"
#include "process/memory.hpp"

namespace unspool::process {

/// A cache in front of a process's memory, for many small reads all over its heap. It notes which
/// bytes are asked for, and can fetch all of those anew at once, which is several times quicker
/// than following the pointers again. Signal-safe if that memory is; for one thread at a time.
class ScatteredMemory final : public Memory {
 public:
  explicit ScatteredMemory(Memory& source) : source_(source) {}

  bool read(Address address, std::span<uint8_t> out) override;

  /// Must be called once the process has run.
  void forget() { ++round_; }
  /// Differs after each `forget`, and is never 0.
  uint64_t round() const { return round_; }

  /// Also gives up the pages, and the notes.
  void clear();
  void clear_notes();
  /// After `forget`: fetches the bytes that have been asked for since the notes were cleared.
  void fetch_noted();

 private:
  static constexpr size_t page_size = sys::min_page_size;
  static constexpr size_t max_pages = 8192;

  struct Page {
    Address start;
    uint64_t round;
    /// As addresses.
    AddressRange valid;
    AddressRange noted;
  };
  struct Contents {
    uint8_t bytes[page_size];
  };

  /// The page's index, which is new if need be; nothing when out of memory.
  std::optional<size_t> find_page(Address start);

  Memory& source_;
  PageVector<Page> pages_;
  /// By the same index. Only its capacity is used, so that nothing is written before it is fetched.
  PageVector<Contents> contents_;
  /// A hash table of indexes plus one.
  PageVector<uint16_t> slots_;
  PageVector<Piece> pieces_;
  size_t last_ = 0;
  uint64_t round_ = 1;
};

}  // namespace unspool::process
