#include "unwind/rule_cache.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/system.hpp"

namespace unspool::unwind {

RuleCache::Key RuleCache::View::key_at(size_t index, uint64_t entry) {
  const uint64_t label = entry >> label_shift;
  const uint64_t tag = tag_of(label);
  const uint64_t choice = label >> (granule_bits + 1) & choices;
  const uint64_t granules = choice == 1 ? index : (index ^ choice) - scatter(tag);
  return {tag | granules % (1U << min_index_bits) * granule, (label >> granule_bits & 1) != 0
                                                                 ? AddressKind::interrupted
                                                                 : AddressKind::return_address};
}

void RuleCache::View::store(Key key, uint32_t value) const {
  unsigned choice = 1;
  // With every choice taken, the last one's occupant has to go.
  for (; choice < choices; ++choice) {
    const uint64_t entry = slot(index_of(key.value, choice)).load(std::memory_order_relaxed);
    if (entry == 0 || matches(entry, label(key, choice))) break;
  }
  slot(index_of(key.value, choice))
      .store(label(key, choice) << label_shift | value, std::memory_order_release);
}

void RuleCache::insert(Key key, uint32_t value) {
  if (key.value >> key_bits != 0) return;
  // A table that is at most a third full finds most keys in their first choice of slot.
  const uintptr_t table = table_.load(std::memory_order_acquire);
  const bool may_grow = (table & size_field) < max_index_bits;
  if (may_grow && insertions_.fetch_add(1, std::memory_order_relaxed) >= View(table).size() / 3)
    grow(table);
  if (const View current = view(); current.size() > 1) current.store(key, value);
}

void RuleCache::grow(uintptr_t outgrown) {
  const View old(outgrown);
  const uint64_t index_bits =
      outgrown == 0 ? min_index_bits : (outgrown & size_field) + growth_bits;
  const size_t size = sizeof(uint64_t) << index_bits;
  void* pages = sys::map_pages(size);
  if (pages == nullptr) return;
  // Such a table is touched all over, and each miss of the TLB would stall the walk.
  constexpr size_t huge_page_size = size_t{2} << 20;
  if (size >= huge_page_size) sys::call(SYS_madvise, pages, size, MADV_HUGEPAGE);

  const uintptr_t table = to_address(pages) | index_bits;
  uint32_t dropped = 0;
  for (size_t index = 0; index < old.size(); ++index) {
    const uint64_t entry = old.slot(index).load(std::memory_order_acquire);
    if ((entry & needs_confirming_bit) != 0) {
      // An entry that `erase` may be about to remove must not live on in the copy.
      ++dropped;
    } else if (entry != 0) {
      View(table).store(View::key_at(index, entry), View::value_of(entry));
    }
  }
  if (!table_.compare_exchange_strong(outgrown, table, std::memory_order_acq_rel)) {
    return sys::unmap_pages(pages, size);
  }
  if (outgrown == 0) return;
  discount(dropped);
  outgrown_[((outgrown & size_field) - min_index_bits) / growth_bits].store(outgrown);
  sys::call(SYS_madvise, old.table_, size >> growth_bits, MADV_DONTNEED);
}

template <class Predicate>
void RuleCache::erase_if(Predicate is_unwanted) {
  const View current = view();
  uint32_t erased = 0;
  for (size_t index = 0; index < current.size(); ++index) {
    const uint64_t entry = current.slot(index).load(std::memory_order_relaxed);
    if (entry == 0 || !is_unwanted(View::key_at(index, entry), View::value_of(entry))) continue;
    current.slot(index).store(0, std::memory_order_relaxed);
    ++erased;
  }
  discount(erased);
}

void RuleCache::erase_one(Key key) {
  const View current = view();
  for (unsigned choice = 1; choice <= choices; ++choice) {
    std::atomic<uint64_t>& slot = current.slot(View::index_of(key.value, choice));
    if (!View::matches(slot.load(std::memory_order_relaxed), View::label(key, choice))) continue;
    slot.store(0, std::memory_order_relaxed);
    discount(1);
  }
}

/// Without this, a program that keeps reloading a plugin would make the table grow.
void RuleCache::discount(uint32_t erased) {
  const uint32_t counted = insertions_.load(std::memory_order_relaxed);
  insertions_.store(counted - std::min(counted, erased), std::memory_order_relaxed);
}

void RuleCache::erase(AddressRange range) {
  if (range.empty()) return;
  if (range.size() >= view().size() / (2 * choices) || range.end >> key_bits != 0) {
    return erase_if([range](Key key, uint32_t /*value*/) {
      return range.contains(key.value) || range.contains(key.for_lookup());
    });
  }
  for (Address pc = range.start; pc != range.end; ++pc) {
    erase_one(Key::interrupted_at(pc));
    erase_one(Key::after_call(pc));
  }
  erase_one(Key::after_call(range.end));
}

void RuleCache::erase_unloadable(FunctionRef<bool(Address)> is_kept) {
  erase_if([is_kept](Key key, uint32_t value) {
    return (value & needs_confirming_bit) != 0 && !is_kept(key.for_lookup());
  });
}

void RuleCache::release() {
  const auto unmap = [](std::atomic<uintptr_t>& name) {
    const uintptr_t table = name.exchange(0);
    sys::unmap_pages(to_pointer(table & ~size_field), sizeof(uint64_t) << (table & size_field));
  };
  unmap(table_);
  for (std::atomic<uintptr_t>& table : outgrown_) unmap(table);
  insertions_ = 0;
}

}  // namespace unspool::unwind
