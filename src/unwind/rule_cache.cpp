#include "unwind/rule_cache.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/system.hpp"

namespace unspool::unwind {

uint64_t RuleCache::View::key_bits_at(size_t index, uint64_t entry) const {
  const uint64_t tag = entry >> (value_bits + 4);
  const uint64_t way = entry >> (value_bits + 1) & (ways - 1);
  const uint64_t high_bits = tag << min_index_bits;
  return high_bits | ((index ^ way ^ high_bits >> index_bits_) & ((1U << min_index_bits) - 1));
}

void RuleCache::View::store(Key key, uint32_t value, bool may_evict) const {
  const size_t first = home(key.bits);
  unsigned way = 0;
  for (; way < ways; ++way) {
    const uint64_t entry = slots_[first ^ way].load(std::memory_order_relaxed);
    if (entry == 0 || entry >> value_bits == label(key, way)) break;
  }
  if (way == ways && !may_evict) return;
  way %= ways;
  slots_[first ^ way].store(label(key, way) << value_bits | value, std::memory_order_release);
}

void RuleCache::insert(Key key, uint32_t value) {
  if (key.bits >> key_bits != 0) return;
  // A table that is at most a quarter full finds most keys in their first choice of slot.
  const uintptr_t table = table_.load(std::memory_order_acquire);
  const uint64_t index_bits = table & size_field;
  if (table == 0 ||
      (index_bits < max_index_bits &&
       insertions_.fetch_add(1, std::memory_order_relaxed) >= (1U << index_bits) / 2)) {
    grow(table);
  }
  if (const View current = view(); current.slots_ != no_slots) current.store(key, value, true);
}

void RuleCache::grow(uintptr_t outgrown) {
  const View old(outgrown != 0 ? outgrown : to_address(no_slots) | way_bits);
  const uint64_t index_bits =
      outgrown == 0 ? min_index_bits : (outgrown & size_field) + growth_bits;
  const size_t size = sizeof(uint64_t) << index_bits;
  void* pages = sys::map_pages(size);
  if (pages == nullptr) return;
  // Such a table is touched all over, and each miss of the TLB would stall the walk.
  constexpr size_t huge_page_size = size_t{2} << 20;
  if (size >= huge_page_size) sys::call(SYS_madvise, pages, size, MADV_HUGEPAGE);

  const uintptr_t table = to_address(pages) | index_bits;
  for (size_t index = 0; index <= old.mask_; ++index) {
    const uint64_t entry = old.slots_[index].load(std::memory_order_acquire);
    // An entry that `erase` may be about to remove must not live on in the copy.
    if (entry == 0 || (entry & unloadable_bit) != 0) continue;
    View(table).store({old.key_bits_at(index, entry), (entry >> value_bits & 1) != 0},
                      View::value_of(entry), false);
  }
  if (!table_.compare_exchange_strong(outgrown, table, std::memory_order_acq_rel)) {
    return sys::unmap_pages(pages, size);
  }
  if (outgrown == 0) return;
  outgrown_[((outgrown & size_field) - min_index_bits) / growth_bits].store(outgrown);
  sys::call(SYS_madvise, old.slots_, size >> growth_bits, MADV_DONTNEED);
}

void RuleCache::erase(const arch::Architecture& architecture, AddressRange range) {
  const View current = view();
  uint32_t erased = 0;
  for (size_t index = 0; index <= current.mask_; ++index) {
    const uint64_t entry = current.slots_[index].load(std::memory_order_relaxed);
    if (entry == 0) continue;
    const Address pc = current.key_bits_at(index, entry) << architecture.instruction_alignment_bits;
    const bool exact = (entry >> value_bits & 1) != 0;
    if (!range.contains(pc) && (exact || !range.contains(pc - 1))) continue;
    current.slots_[index].store(0, std::memory_order_relaxed);
    ++erased;
  }
  // Or else a program that keeps reloading a plugin would make the table grow.
  const uint32_t counted = insertions_.load(std::memory_order_relaxed);
  insertions_.store(counted - std::min(counted, erased), std::memory_order_relaxed);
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
