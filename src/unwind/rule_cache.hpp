#pragma once

#include <atomic>
#include <bit>

#include "arch/architecture.hpp"

namespace unspool::unwind {

/// Maps code addresses to 24-bit values. Tag and value share one atomic word, so a reader never
/// sees half an entry, and a hit writes nothing. It starts empty and grows with use, to 8 MiB.
/// Lock-free, thread-safe and signal-safe, but for `release`.
class RuleCache {
 public:
  static constexpr unsigned value_bits = 24;
  /// The bit of a value that marks it as `Lifetime::while_confirmed`.
  static constexpr uint32_t unloadable_bit = 1U << 22;

  struct Key {
    /// Rotating puts the bits of a misaligned address where no tag can match them.
    constexpr Key(const arch::Architecture& architecture, Address pc, bool is_exact)
        : bits(std::rotr(pc, architecture.instruction_alignment_bits)), exact(is_exact) {}
    constexpr Key(uint64_t rotated, bool is_exact) : bits(rotated), exact(is_exact) {}

    uint64_t bits;
    /// An interrupted pc is looked up as it is, a return address less one: they share no entry.
    bool exact;
  };

  /// The cache as it is now. A view that has been outgrown still gives right answers.
  class View {
   public:
    /// The entry in the key's first choice of slot, to be tested with `is_first_choice`.
    uint64_t first_choice(Key key) const {
      return slots_[home(key.bits)].load(std::memory_order_acquire);
    }

    /// Whether that entry is the key's and has `top_bits` as the top two bits of its value.
    static bool is_first_choice(uint64_t entry, Key key, uint32_t top_bits) {
      return entry >> (value_bits - 2) == (label(key, 0) << 2 | top_bits >> (value_bits - 2));
    }

    static uint32_t value_of(uint64_t entry) { return entry & ((1U << value_bits) - 1); }

    /// 0 if the key is absent.
    uint32_t find(Key key) const {
      for (unsigned way = 0; way < ways; ++way) {
        const uint64_t entry = slots_[home(key.bits) ^ way].load(std::memory_order_acquire);
        if (entry >> value_bits == label(key, way)) return value_of(entry);
      }
      return 0;
    }

   private:
    friend class RuleCache;

    explicit View(uintptr_t table)
        : slots_(to_pointer<std::atomic<uint64_t>>(table & ~size_field)),
          index_bits_(table & size_field),
          mask_((uint64_t{1} << index_bits_) - 1) {}

    /// Folding in the higher bits spreads functions that are all aligned alike. Given the tag,
    /// the result determines the key.
    size_t home(uint64_t bits) const { return (bits ^ bits >> index_bits_) & mask_; }

    /// Everything in an entry above its value. One bit is always set, so that no key matches an
    /// empty slot.
    static uint64_t label(Key key, unsigned way) {
      return (key.bits >> min_index_bits << 4) + (8 | way << 1 | (key.exact ? 1 : 0));
    }

    uint64_t key_bits_at(size_t index, uint64_t entry) const;
    void store(Key key, uint32_t value, bool may_evict) const;

    std::atomic<uint64_t>* slots_;
    unsigned index_bits_;
    uint64_t mask_;
  };

  constexpr RuleCache() = default;
  RuleCache(const RuleCache&) = delete;
  RuleCache& operator=(const RuleCache&) = delete;

  View view() const {
    const uintptr_t table = table_.load(std::memory_order_acquire);
    return View(table != 0 ? table : to_address(no_slots) | way_bits);
  }

  /// `value` must not be 0. Does nothing when out of memory, or for an address over 48 bits.
  void insert(Key key, uint32_t value);

  /// Forgets the addresses in `range`.
  void erase(const arch::Architecture& architecture, AddressRange range);

  /// Gives the memory back. No other call may be under way.
  void release();

 private:
  static constexpr unsigned way_bits = 2;
  static constexpr unsigned ways = 1U << way_bits;
  static constexpr unsigned min_index_bits = 12;
  static constexpr unsigned max_index_bits = 20;
  static constexpr unsigned growth_bits = 2;
  static constexpr unsigned key_bits = 48;
  /// A table is named by its address, with the number of its index bits in these low bits.
  static constexpr uintptr_t size_field = 31;
  static_assert(key_bits - min_index_bits + 4 + value_bits == 64);

  alignas(size_field + 1) static constinit inline std::atomic<uint64_t> no_slots[ways]{};

  void grow(uintptr_t outgrown);

  std::atomic<uintptr_t> table_{0};
  /// Outgrown tables stay mapped, since a walk may still be reading one.
  std::atomic<uintptr_t> outgrown_[(max_index_bits - min_index_bits) / growth_bits]{};
  std::atomic<uint32_t> insertions_{0};
};

}  // namespace unspool::unwind
