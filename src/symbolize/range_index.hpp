#pragma once

#include <algorithm>
#include <span>

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/scratch_vector.hpp"

namespace unspool::symbolize {

/// Finds the ranges that hold an address, however they overlap. Thread-safe and signal-safe.
class RangeIndex {
 public:
  struct Entry {
    AddressRange range;
    uint32_t value;
    /// How far back the nearest entry lies that reaches past this one's start; 0 if none does.
    uint32_t overlap = 0;
  };

  class Builder {
   public:
    Status add(AddressRange range, uint32_t value) {
      return entries_.size() < UINT32_MAX && entries_.push_back({range, value}) ? Status()
                                                                                : out_of_memory;
    }
    size_t size() const { return entries_.size(); }
    Status build(Arena& arena, RangeIndex& index);

   private:
    ScratchVector<Entry, 256> entries_;
  };

  /// Calls `accept(entry)` for those that hold `address`, the latest start first and then the
  /// highest value, and returns the first that it accepts, or null.
  template <class Accept>
  const Entry* find(uint64_t address, Accept accept) const {
    for (const Entry* entry = last_from(address); entry != nullptr;) {
      if (address < entry->range.end && accept(*entry)) return entry;
      entry = entry->overlap == 0 ? nullptr : entry - entry->overlap;
    }
    return nullptr;
  }

  const Entry* find(uint64_t address) const {
    return find(address, [](const Entry&) { return true; });
  }

  /// The first address after `address` for which `find` may give something else than `found`.
  uint64_t next_change(uint64_t address, const Entry* found) const {
    const Entry* last = last_from(address);
    const size_t next = last != nullptr ? static_cast<size_t>(last - entries_.data()) + 1 : 0;
    return std::min(found != nullptr ? found->range.end : UINT64_MAX,
                    next < entries_.size() ? entries_[next].range.start : UINT64_MAX);
  }

  /// The last entry that starts at or before `address`, or null.
  const Entry* last_from(uint64_t address) const {
    const auto after = std::ranges::partition_point(
        entries_, [&](const Entry& entry) { return entry.range.start <= address; });
    return after == entries_.begin() ? nullptr : &after[-1];
  }

  /// In order of start.
  std::span<const Entry> entries() const { return entries_; }

 private:
  std::span<const Entry> entries_;
};

}  // namespace unspool::symbolize
