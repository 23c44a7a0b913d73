#include "unwind/jit/frame_section.hpp"

#include <algorithm>

namespace unspool::unwind {

void for_each_function(RecordReader& records, Address start,
                       FunctionRef<void(Address fde, AddressRange code)> visit) {
  using Kind = dwarf::EntryHeader::Kind;
  for (Address address = start; address - start <= INT32_MAX;) {
    const Result<dwarf::EntryHeader> header = records.header_at(address);
    if (!header || header->kind == Kind::terminator) return;
    if (header->kind == Kind::fde) {
      const Result<dwarf::Fde> fde = records.fde_at(address);
      if (!fde) return;
      if (fde->range.start != 0 && !fde->range.empty()) visit(address, fde->range);
    }
    address += header->total_size;
  }
}

SectionSummary summarize_section(RecordReader& records, Address start) {
  SectionSummary summary;
  for_each_function(records, start, [&](Address, AddressRange code) {
    ++summary.fde_count;
    summary.code = {std::min(summary.code.start, code.start), std::max(summary.code.end, code.end)};
  });
  return summary;
}

void index_section(RecordReader& records, Address start, const SectionSummary& summary,
                   std::span<SearchTable::Entry> table) {
  size_t count = 0;
  for_each_function(records, start, [&](Address fde, AddressRange code) {
    if (count == table.size()) return;
    table[count++] = {static_cast<int32_t>(code.start - summary.code.start),
                      static_cast<int32_t>(fde - start)};
  });
  std::ranges::sort(table, {}, &SearchTable::Entry::start);
}

}  // namespace unspool::unwind
