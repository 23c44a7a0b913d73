#pragma once

#include "base/function_ref.hpp"
#include "unwind/tables/memory_tables.hpp"

// Builds a search table for a bare run of .eh_frame records, as a JIT hands them over.

namespace unspool::unwind {

/// What a run of .eh_frame records holds.
struct SectionSummary {
  size_t fde_count = 0;
  /// From the lowest function to the end of the highest.
  AddressRange code{UINT64_MAX, 0};
};

/// These read the records from `start` to a terminator, to the first that is damaged, or for 2 GiB.
/// As signal-safe as the reader.
void for_each_function(RecordReader& records, Address start,
                       FunctionRef<void(Address fde, AddressRange code)> visit);
SectionSummary summarize_section(RecordReader& records, Address start);

/// Fills and sorts a table of `summary.fde_count` entries whose functions are counted from the
/// start of the code, which must span less than 2 GiB, and whose FDEs are counted from `start`.
void index_section(RecordReader& records, Address start, const SectionSummary& summary,
                   std::span<SearchTable::Entry> table);

}  // namespace unspool::unwind
