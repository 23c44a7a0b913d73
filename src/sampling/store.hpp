#pragma once

#include <initializer_list>
#include <span>

#include "base/bytes.hpp"
#include "sampling/records.hpp"

namespace unspool::sampling {

/// Makes an empty store of zeroed memory, whose size is a power of two within the limits.
StoreHeader& format_store(void* memory, uint64_t size);

/// One process's way to write to a store. A writer may be killed at any instruction, and may
/// find anything there, since a program can overwrite it. Lock-free, thread-safe and signal-safe.
class Store {
 public:
  /// Maps the store's first `size` bytes once more, and returns where; 0 if it cannot.
  using MapMore = Address (*)(Address first_part, uint64_t size);

  /// Takes a mapping of the first `min_store_size` bytes. False if that is no store. To be called
  /// once, before all else.
  bool open(Address first_part, MapMore map_more);
  bool is_open() const { return size_ != 0; }
  StoreHeader& header() const { return *to_pointer<StoreHeader>(views_[0]); }
  Tallies<std::atomic<uint64_t>>& tallies() const { return header().tallies; }

  /// 0 if there is none.
  RecordId find(uint64_t key);

  /// 0 if there is no room. Of writers that race with one key, all get the first one's record. A
  /// module or generated code also goes on the list of news.
  template <class Fields>
  RecordId add(uint64_t key, const Fields& fields, Bytes tail = {}, Bytes more_tail = {}) {
    return add(key, Fields::kind, {bytes_of(fields), tail, more_tail}, size_);
  }

  /// The same for a record that its bytes identify, unless it is there already.
  template <class Fields>
  RecordId keep(const Fields& fields, Bytes tail = {}, Bytes more_tail = {}) {
    static_assert(std::has_unique_object_representations_v<Fields>);
    const std::initializer_list<Bytes> parts = {bytes_of(fields), tail, more_tail};
    const uint64_t key = key_of(Fields::kind, parts);
    const RecordId known = find(key);
    return known != 0 ? known : add(key, Fields::kind, parts, size_);
  }

  /// Counts samples of a stack, given outermost first. Once the store is nearly full, a new stack
  /// keeps only its innermost frame. The tallies tell of that, and of those that are lost.
  void count(RecordId thread, std::span<const PackedFrame> frames, uint64_t samples);

  /// Of a stack that `count` takes.
  static constexpr size_t max_depth = 2056;

 private:
  template <class Fields>
  static Bytes bytes_of(const Fields& fields) {
    return {reinterpret_cast<const uint8_t*>(&fields), sizeof fields};
  }
  static uint64_t key_of(RecordKind kind, std::initializer_list<Bytes> parts);

  /// Where this process has these bytes of the store; null if it cannot have them.
  uint8_t* reach(uint64_t offset, uint64_t size);
  /// The same for the first word of a record's fields.
  void* first_field(RecordId record);
  RecordId find_from(RecordId first, uint64_t key);
  /// Adds it only if it ends below `limit`.
  RecordId add(uint64_t key, RecordKind kind, std::initializer_list<Bytes> parts, uint64_t limit);
  bool count_below(uint64_t limit, RecordId thread, std::span<const PackedFrame> frames,
                   uint64_t samples);

  /// Each is twice as long as the one before, so that a short run takes little address space.
  std::atomic<Address> views_[std::bit_width(max_store_size / min_store_size)] = {};
  MapMore map_more_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace unspool::sampling
