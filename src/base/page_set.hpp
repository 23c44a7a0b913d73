#pragma once

#include <atomic>
#include <bit>

#include "base/address.hpp"
#include "base/lazy_pages.hpp"

namespace unspool {

/// A set of 4 KiB pages below 2^48, at one bit for each. A range stands for the pages whose first
/// byte it holds. Lock-free, thread-safe and signal-safe.
class PageSet {
 public:
  static constexpr Address address_limit = Address{1} << 48;

  /// False when out of memory or past the limit; some of the pages may then have been added.
  bool insert(AddressRange range);
  void erase(AddressRange range);

  /// Whether it has all of them.
  bool contains(AddressRange range) const {
    return for_each_word(range, [this](uint64_t index, uint64_t bits) {
      const Word* word = find(index);
      return word != nullptr && (word->load(std::memory_order_acquire) & bits) == bits;
    });
  }

  /// Whether it has any of them. True for a range past the limit.
  bool overlaps(AddressRange range) const {
    return !for_each_word(range, [this](uint64_t index, uint64_t bits) {
      const Word* word = find(index);
      return word == nullptr || (word->load() & bits) == 0;
    });
  }

  /// The end of a run of its pages from the aligned `start` on, which need not be all of the run.
  Address end_of_run(Address start) const {
    const uint64_t first = start / page;
    uint64_t length = 0;
    // Two words, so that the answer is whole for 64 pages at least.
    for (int turn = 0; turn < 2 && start + length * page < address_limit; ++turn) {
      const Word* word = find((first + length) / word_bits);
      if (word == nullptr) break;
      const uint64_t bits = word->load(std::memory_order_acquire) >> (first + length) % word_bits;
      length += static_cast<uint64_t>(std::countr_one(bits));
      if (bits % 2 == 0 || (first + length) % word_bits != 0) break;
    }
    return start + length * page;
  }

 private:
  using Word = std::atomic<uint64_t>;

  static constexpr uint64_t page = sys::min_page_size;
  static constexpr uint64_t word_bits = 64;
  static constexpr size_t leaf_words = 4096;
  static constexpr size_t fan_out = 512;
  static_assert(page * word_bits * leaf_words * fan_out * fan_out == address_limit);

  struct Leaf {
    Word words[leaf_words];
  };
  struct Branch {
    LazyPages<Leaf> leaves[fan_out];
  };

  /// Visits each word's index with the range's bits in it, until `visit` returns false.
  template <class Visit>
  static bool for_each_word(AddressRange range, Visit visit) {
    if (range.end > address_limit || range.start > range.end) return false;
    const uint64_t end = (range.end + page - 1) / page;
    for (uint64_t first = (range.start + page - 1) / page; first < end;) {
      const uint64_t next = align_down(first, word_bits) + word_bits;
      const uint64_t below_end = next <= end ? UINT64_MAX : (uint64_t{1} << end % word_bits) - 1;
      if (!visit(first / word_bits, UINT64_MAX << first % word_bits & below_end)) return false;
      first = next;
    }
    return true;
  }

  Word* find(uint64_t index) const {
    const Branch* branch = branches_[index / leaf_words / fan_out].existing();
    Leaf* leaf = branch ? branch->leaves[index / leaf_words % fan_out].existing() : nullptr;
    return leaf ? &leaf->words[index % leaf_words] : nullptr;
  }

  LazyPages<Branch> branches_[fan_out];
};

}  // namespace unspool
