#include "symbolize/symbol_index.hpp"

#include <tuple>

namespace unspool::symbolize {
namespace {

bool names_a_place(const elf::SymbolTable& table, const elf::SymbolEntry& symbol) {
  if (symbol.section == 0 || symbol.name_offset == 0) return false;
  if (symbol.type != STT_NOTYPE) {
    return symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_OBJECT;
  }
  // Assemblers and annobin leave marks such as $x, .L1 and .annobin_f.
  const std::string_view name = table.name(symbol);
  return !name.starts_with('$') && !name.starts_with('.');
}

}  // namespace

Status SymbolIndex::build(const elf::Image& image, Arena& arena) {
  UNSPOOL_TRY(layout, elf::Layout::of(image, arena));
  image_ = image;
  layout_ = layout;
  // One damaged table must not hide the other.
  full_ = elf::SymbolTable::find(image, SHT_SYMTAB).value_or({});
  dynamic_ = elf::SymbolTable::find(image, SHT_DYNSYM).value_or({});
  const size_t count = std::min<size_t>(full_.size() + dynamic_.size(), UINT32_MAX);

  RangeIndex::Builder builder;
  ScratchVector<uint32_t, 256> files;
  for (uint32_t number = 0; number < count; ++number) {
    const elf::SymbolEntry symbol = entry(number);
    if (symbol.type == STT_FILE && !files.push_back(number)) return out_of_memory;
    if (!names_a_place(is_dynamic(number) ? dynamic_ : full_, symbol)) continue;
    FileAddress start = symbol.value + layout.shift(symbol.section);
    if (image.machine() == EM_ARM && symbol.type == STT_FUNC) start &= ~uint64_t{1};  // Thumb
    UNSPOOL_CHECK(builder.add({start, start + symbol.size}, number));
  }
  UNSPOOL_TRY(kept_files, arena.copy(files.span()));
  files_ = kept_files;
  return builder.build(arena, ranges_);
}

elf::SymbolEntry SymbolIndex::entry(uint32_t number) const {
  return is_dynamic(number) ? dynamic_[number - full_.size()] : full_[number];
}

std::string_view SymbolIndex::name(uint32_t number) const {
  return (is_dynamic(number) ? dynamic_ : full_).name(entry(number));
}

bool SymbolIndex::is_better(const RangeIndex::Entry& candidate,
                            const RangeIndex::Entry& best) const {
  const auto faults = [this](const RangeIndex::Entry& ranked) {
    const uint32_t number = ranked.value;
    const elf::SymbolEntry symbol = entry(number);
    const std::string_view text = name(number);
    const bool is_old = is_dynamic(number) ? dynamic_.is_old_version(number - full_.size())
                                           : text.find('@') != std::string_view::npos;
    return std::tuple(symbol.type == STT_NOTYPE, !is_dynamic(number), is_old,
                      symbol.binding == STB_LOCAL, text.find_first_not_of('_'),
                      symbol.binding == STB_WEAK, text.size(), number);
  };
  return faults(candidate) < faults(best);
}

std::optional<SymbolIndex::Match> SymbolIndex::find(FileAddress address) const {
  const RangeIndex::Entry* best = nullptr;
  ranges_.find(address, [&](const RangeIndex::Entry& candidate) {
    if (best != nullptr && candidate.range.start != best->range.start) return true;
    if (best == nullptr || is_better(candidate, *best)) best = &candidate;
    return false;
  });
  if (best == nullptr) return find_label(address);
  const Symbol symbol{name(best->value), best->range.start, best->range.size()};
  if (symbol.name.empty()) return std::nullopt;
  return Match{symbol, true, best->value};
}

std::optional<SymbolIndex::Match> SymbolIndex::find_label(FileAddress address) const {
  const RangeIndex::Entry* last = ranges_.last_from(address);
  if (last == nullptr) return std::nullopt;
  const FileAddress start = last->range.start;
  const RangeIndex::Entry* best = last;
  for (const RangeIndex::Entry* alias = last; alias->range.start == start; --alias) {
    if (!alias->range.empty()) return std::nullopt;
    if (is_better(*alias, *best)) best = alias;
    if (alias == ranges_.entries().data()) break;
  }

  // A label runs up to the next symbol only in code, only if the table lists every symbol, and
  // only if it is not part of a function that has ended.
  const elf::Section section = image_.section(entry(best->value).section);
  FileAddress end = start;
  if ((section.flags & SHF_EXECINSTR) != 0 && has_local_symbols() && last->overlap == 0) {
    end = std::max(start, layout_.range(section).end);
    if (last != &ranges_.entries().back()) end = std::min(end, last[1].range.start);
  }
  const Symbol symbol{name(best->value), start, end - start};
  if ((address >= end && address != start) || symbol.name.empty()) return std::nullopt;
  return Match{symbol, false, best->value};
}

std::string_view SymbolIndex::source_name(const Match& match) const {
  if (is_dynamic(match.number) || entry(match.number).binding != STB_LOCAL) return {};
  const auto after = std::ranges::upper_bound(files_, match.number);
  return after != files_.begin() ? name(after[-1]) : std::string_view();
}

void SymbolIndex::for_each(FunctionRef<bool(const Symbol&)> visit) const {
  for (const RangeIndex::Entry& found : ranges_.entries()) {
    const Symbol symbol{name(found.value), found.range.start, found.range.size()};
    if (!symbol.name.empty() && !visit(symbol)) return;
  }
}

}  // namespace unspool::symbolize
