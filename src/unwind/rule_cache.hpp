#pragma once

#include <atomic>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "unwind/frame_address.hpp"

namespace unspool::unwind {

/// Remembers each code address's rule, so that a walk need not search the unwind tables again. It
/// maps addresses to 24-bit values, such as a `CompactRule` or a `CachedRule`. Tag and value share
/// one atomic word, so a reader never sees half an entry, and a hit writes nothing. It starts empty
/// and grows with use, to 8 MiB. Lock-free, thread-safe and signal-safe, but for `release`.
///
/// An entry holds its address shifted up by 16, which is cheap to compare. The value lies below
/// that, and in place of those bits of the address that the slot's index tells:
///   | address / 65536 : 32 | value : 8 | choice : 3 | kind : 1 | address % 16 : 4 | value : 16 |
class RuleCache {
 public:
  static constexpr unsigned key_bits = 48;
  /// The bits that a value may have.
  static constexpr uint32_t value_mask = 0xff00ffff;
  /// The bit of a value that marks it as `Lifetime::while_confirmed`.
  static constexpr uint32_t needs_confirming_bit = 1U << 30;

  /// From a number of 24 bits to a value, and back.
  static constexpr uint32_t spread(uint32_t number) {
    return (number & 0xffff) | number >> 16 << 24;
  }
  static constexpr uint32_t gather(uint32_t value) { return (value & 0xffff) | value >> 24 << 16; }

  /// An interrupted pc is looked up as it is, a return address less one: they share no entry.
  using Key = FrameAddress;

  /// The cache as it is now. A view that has been outgrown still gives right answers.
  class View {
   public:
    /// The entry in the key's first choice of slot, to be tested with `is_first_choice`.
    uint64_t first_choice(Key key) const {
      // Shifting and masking to a byte offset keeps a scaled index off the walk's critical path.
      const uint64_t offset = key.value >> (granule_bits - 3) & offset_mask_;
      return to_pointer<std::atomic<uint64_t>>(table_ + offset)->load(std::memory_order_acquire);
    }

    /// Whether that entry is the key's, and its value has the flags `wanted` and not `unwanted`.
    /// Flags are bits of the value's top byte.
    static bool is_first_choice(uint64_t entry, Key key, uint32_t wanted, uint32_t unwanted) {
      return matches(entry, label(key, 1) | wanted >> label_shift, wanted | unwanted);
    }

    static uint32_t value_of(uint64_t entry) { return entry & value_mask; }

    /// The key's value; 0 if it is absent.
    uint32_t find(Key key) const { return find(key, first_choice(key)); }

    uint32_t find(Key key, uint64_t first) const {
      if (matches(first, label(key, 1))) return value_of(first);
      for (unsigned choice = 2; choice <= choices; ++choice) {
        const uint64_t entry = slot(index_of(key.value, choice)).load(std::memory_order_acquire);
        if (matches(entry, label(key, choice))) return value_of(entry);
      }
      return 0;
    }

    /// The number of slots.
    size_t size() const { return offset_mask_ / sizeof(uint64_t) + 1; }

   private:
    friend class RuleCache;

    explicit View(uintptr_t table)
        : table_(table != 0 ? table & ~size_field : to_address(&no_slot)),
          offset_mask_((sizeof(uint64_t) << (table & size_field)) - sizeof(uint64_t)) {}

    std::atomic<uint64_t>& slot(size_t index) const {
      return *to_pointer<std::atomic<uint64_t>>(table_ + (index * sizeof(uint64_t) & offset_mask_));
    }

    /// The bits of an address that its index in the smallest table does not tell.
    static uint64_t tag_of(Address pc) { return pc & ~((granule << min_index_bits) - granule); }
    static uint64_t scatter(uint64_t tag) { return tag * 0x9e3779b97f4a7c15 >> 40; }

    /// The first choice follows the code's layout, so that neighbours share cache lines. The others
    /// share one line elsewhere.
    static size_t index_of(Address pc, unsigned choice) {
      return choice == 1 ? pc / granule : (pc / granule + scatter(tag_of(pc))) ^ choice;
    }

    /// Everything in an entry but its value. No choice is 0, so no key matches an empty slot.
    static uint64_t label(Key key, unsigned choice) {
      return tag_of(key.value) | (choice << 1 | (key.is_return_address() ? 0 : 1)) << granule_bits;
    }

    static bool matches(uint64_t entry, uint64_t expected, uint32_t flags = 0) {
      return ((entry >> label_shift ^ expected) & ~uint64_t{(value_mask ^ flags) >> label_shift}) ==
             0;
    }

    static Key key_at(size_t index, uint64_t entry);
    void store(Key key, uint32_t value) const;

    uintptr_t table_;
    uint64_t offset_mask_;
  };

  constexpr RuleCache() = default;
  RuleCache(const RuleCache&) = delete;
  RuleCache& operator=(const RuleCache&) = delete;

  View view() const { return View(table_.load(std::memory_order_acquire)); }

  /// Stores the key's value, which must not be 0. Does nothing when out of memory, or for an
  /// address over 48 bits.
  void insert(Key key, uint32_t value);

  /// Forgets the addresses in `range`.
  void erase(AddressRange range);

  /// Forgets the values that have `needs_confirming_bit`, except at addresses that `is_kept`
  /// accepts.
  void erase_unloadable(FunctionRef<bool(Address)> is_kept);

  /// Gives the memory back. No other call may be under way.
  void release();

 private:
  static constexpr unsigned choices = 7;
  static constexpr unsigned granule_bits = 4;
  /// Code has a first choice of slot for each so many bytes.
  static constexpr uint64_t granule = 1U << granule_bits;
  static constexpr unsigned min_index_bits = 12;
  static constexpr unsigned max_index_bits = 20;
  static constexpr unsigned growth_bits = 2;
  /// A table is named by its address, with the number of its index bits in these low bits.
  static constexpr uintptr_t size_field = 31;
  static constexpr unsigned label_shift = 64 - key_bits;

  static constinit inline std::atomic<uint64_t> no_slot{0};

  void grow(uintptr_t outgrown);
  template <class Predicate>
  void erase_if(Predicate is_unwanted);
  void erase_one(Key key);
  void discount(uint32_t erased);

  std::atomic<uintptr_t> table_{0};
  /// Outgrown tables stay mapped, since a walk may still be reading one.
  std::atomic<uintptr_t> outgrown_[(max_index_bits - min_index_bits) / growth_bits]{};
  std::atomic<uint32_t> insertions_{0};
};

}  // namespace unspool::unwind
