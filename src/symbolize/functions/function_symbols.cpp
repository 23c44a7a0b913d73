#include "symbolize/functions/function_symbols.hpp"

#include "base/hash.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::symbolize {
namespace {

/// About as many scans as take the time of one index.
constexpr uint32_t most_scans = 16;

bool is_function(const elf::SymbolEntry& symbol) {
  return symbol.section != 0 && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC);
}

}  // namespace

Status FunctionSymbols::Buckets::reserve(size_t count, Arena& arena) {
  UNSPOOL_TRY(firsts, arena.array<uint32_t>(count / 4 + 1));
  UNSPOOL_TRY(links, arena.array<Link>(count + 1));
  firsts_ = firsts;
  links_ = links;
  return {};
}

void FunctionSymbols::Buckets::add(uint64_t hash, uint32_t symbol) {
  links_[++used_] = {symbol, first_of(hash)};
  first_of(hash) = used_;
}

void FunctionSymbols::Buckets::for_each(uint64_t hash, FunctionRef<void(size_t)> visit) const {
  for (uint32_t link = first_of(hash); link != 0; link = links_[link].next)
    visit(links_[link].symbol);
}

void FunctionSymbols::for_each_at(FileAddress start, Visitor visit) {
  const auto consider = [&](size_t number) {
    const elf::SymbolEntry symbol = table_[number];
    if (symbol.value == start && is_function(symbol)) visit(table_.name(symbol), symbol);
  };
  const auto build = [this](Buckets& buckets) -> Status {
    UNSPOOL_CHECK(buckets.reserve(count(), *arena_));
    // Backwards, so that both ways give one order.
    for (uint32_t number = count(); number-- > 0;)
      buckets.add(mix(table_.value_of(number)), number);
    return {};
  };
  if (by_start_.peek() != nullptr || ++scans_ > most_scans) {
    if (const Result<Buckets*> buckets = by_start_.get(*arena_, build))
      return (*buckets)->for_each(mix(start), consider);
  }
  for (size_t number = 0, end = count(); number < end; ++number) {
    if (table_.value_of(number) == start) consider(number);
  }
}

bool FunctionSymbols::has_name_at(FileAddress start, std::string_view function) {
  bool is_found = false;
  for_each_at(start, [&](std::string_view name, const auto&) {
    is_found |= are_one_function(name, function);
  });
  return is_found;
}

Status FunctionSymbols::for_each_named(std::string_view wanted, Visitor visit) {
  const auto hash_of = [](std::string_view name) { return mix(0, as_bytes(name)); };
  UNSPOOL_TRY(names, by_name_.get(*arena_, [&](Buckets& buckets) -> Status {
    UNSPOOL_CHECK(buckets.reserve(size_t{2} * count(), *arena_));
    for (uint32_t number = 0; number < count(); ++number) {
      const elf::SymbolEntry symbol = table_[number];
      if (!is_function(symbol)) continue;
      const std::string_view name = table_.name(symbol);
      buckets.add(hash_of(base_symbol(name)), number);
      const std::string_view bare = symbol.binding == STB_LOCAL ? bare_identifier(name) : "";
      if (!bare.empty()) buckets.add(hash_of(bare), number);
    }
    return {};
  }));
  names->for_each(hash_of(wanted), [&](size_t number) {
    const elf::SymbolEntry symbol = table_[number];
    const std::string_view name = table_.name(symbol);
    if (base_symbol(name) == wanted || bare_identifier(name) == wanted) visit(name, symbol);
  });
  return {};
}

}  // namespace unspool::symbolize
