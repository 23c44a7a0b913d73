#include "symbolize/range_index.hpp"

namespace unspool::symbolize {

Status RangeIndex::Builder::build(Arena& arena, RangeIndex& index) {
  if (entries_.size() == 0) return {};
  UNSPOOL_TRY(entries, arena.copy(entries_.span()));
  const auto before = [](const Entry& left, const Entry& right) {
    return left.range.start != right.range.start ? left.range.start < right.range.start
                                                 : left.value < right.value;
  };
  if (!std::is_sorted(entries.begin(), entries.end(), before)) {
    std::sort(entries.begin(), entries.end(), before);
  }
  for (size_t number = 1; number < entries.size(); ++number) {
    Entry& entry = entries[number];
    const Entry* earlier = &entry - 1;
    while (earlier->range.end <= entry.range.start && earlier->overlap != 0) {
      earlier -= earlier->overlap;
    }
    if (earlier->range.end > entry.range.start) {
      entry.overlap = static_cast<uint32_t>(&entry - earlier);
    }
  }
  index.entries_ = entries;
  return {};
}

}  // namespace unspool::symbolize
