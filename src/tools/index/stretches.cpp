#include "tools/index/stretches.hpp"

#include <algorithm>
#include <mutex>

#include "tools/parallel.hpp"

// Units and symbols overlap, and the symbolizer has its rules for which one wins. So we list the
// addresses at which its answer can change, and ask it once at each.

namespace unspool::tools::index {
namespace {

using Borders = std::vector<FileAddress>;

void add(AddressRange range, Borders& borders) {
  borders.push_back(range.start);
  borders.push_back(range.end);
}

void sort_without_repeats(std::vector<uint64_t>& numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

Borders borders_in_unit(symbolize::DebugInfo& dwarf, uint64_t offset) {
  Borders borders;
  const Result<symbolize::SourceLocation> unit = dwarf.open_unit(offset);
  if (!is_readable(unit) || unit->scopes == nullptr) return borders;
  if (const auto functions = unit->scopes->all_functions(); is_readable(functions)) {
    for (const auto& function : (*functions)->entries()) add(function.range, borders);
  }
  if (unit->lines != nullptr) {
    for (const auto& sequence : unit->lines->sequences()) add(sequence.range, borders);
  }
  return borders;
}

void add_dwarf_borders(symbolize::DebugInfo& dwarf, Borders& borders, ShowProgress show_progress) {
  std::vector<uint64_t> units;
  const Status listed = dwarf.for_each_unit_range([&](AddressRange range, uint64_t unit) {
    add(range, borders);
    units.push_back(unit);
  });
  if (!listed) throw InputError(listed.error().message);
  sort_without_repeats(units);
  std::mutex mutex;
  size_t done = 0;
  in_parallel(units.size(), [&](size_t number) {
    const Borders found = borders_in_unit(dwarf, units[number]);
    const std::scoped_lock lock(mutex);
    borders.insert(borders.end(), found.begin(), found.end());
    show_progress("reading units", ++done, units.size());
  });
}

Borders find_borders(symbolize::Binary& binary, symbolize::DebugInfo* dwarf,
                     ShowProgress show_progress) {
  Borders borders;
  if (dwarf != nullptr) add_dwarf_borders(*dwarf, borders, show_progress);
  // A label names its own address, and may go on to the next symbol or the end of its section.
  binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
    add({symbol.start, symbol.start + std::max<uint64_t>(symbol.size, 1)}, borders);
    return true;
  });
  const elf::Image& image = binary.file().image;
  for (size_t number = 1; number < image.section_count(); ++number)
    add(binary.layout().range(image.section(number)), borders);
  const AddressRange code = binary.layout().code();
  std::erase_if(borders,
                [&](FileAddress border) { return border < code.start || border > code.end; });
  sort_without_repeats(borders);
  return borders;
}

Stretch describe(symbolize::Binary& binary, symbolize::DebugInfo* dwarf, AddressRange range) {
  Stretch stretch{range};
  if (const auto symbol = binary.symbol_at(range.start); is_readable(symbol))
    stretch.symbol = *symbol;
  const auto found = dwarf != nullptr ? dwarf->find(range.start) : symbolize::SourceLocation();
  if (!is_readable(found)) return stretch;
  stretch.is_partial = found->problem != symbolize::SourceLocation::no_line;
  if (found->scope == nullptr && !found->row) return stretch;
  stretch.lines = found->lines;
  for (const symbolize::Scope* scope = found->scope; scope != nullptr; scope = scope->caller) {
    stretch.scope = scope;
    stretch.scopes = found->scopes;
  }
  return stretch;
}

bool goes_on_in(const Stretch& first, const Stretch& next) {
  return first.range.end == next.range.start && first.scope == next.scope &&
         first.lines == next.lines && first.symbol.start == next.symbol.start &&
         first.symbol.name == next.symbol.name;
}

}  // namespace

std::vector<Stretch> find_stretches(symbolize::Binary& binary, symbolize::DebugInfo* dwarf,
                                    ShowProgress show_progress) {
  const Borders borders = find_borders(binary, dwarf, show_progress);
  std::vector<Stretch> stretches(borders.empty() ? 0 : borders.size() - 1);
  constexpr size_t job_size = 256;
  const size_t job_count = (stretches.size() + job_size - 1) / job_size;
  in_parallel(job_count, [&](size_t job) {
    for (size_t at = job * job_size; at < std::min((job + 1) * job_size, stretches.size()); ++at)
      stretches[at] = describe(binary, dwarf, {borders[at], borders[at + 1]});
    show_progress("finding functions", job + 1, job_count);
  });

  size_t kept = 0;
  for (const Stretch& next : stretches) {
    if (next.scope == nullptr && next.lines == nullptr && next.symbol.name.empty()) continue;
    if (kept != 0 && goes_on_in(stretches[kept - 1], next)) {
      stretches[kept - 1].range.end = next.range.end;
    } else {
      stretches[kept++] = next;
    }
  }
  stretches.resize(kept);
  return stretches;
}

}  // namespace unspool::tools::index
