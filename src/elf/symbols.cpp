#include "elf/symbols.hpp"

#include <algorithm>

namespace unspool::elf {
namespace {

/// DT_GNU_HASH has no count: the last symbol ends the chain of the highest bucket.
size_t count_from_gnu_hash(ByteReader table, size_t address_size) {
  const uint32_t bucket_count = table.u32();
  const uint32_t first_hashed = table.u32();
  const uint64_t filter_words = table.u32();
  table.skip(4 + filter_words * address_size);
  size_t last = 0;
  for (uint32_t bucket = 0; bucket < bucket_count && table.ok(); ++bucket) {
    last = std::max<size_t>(last, table.u32());
  }
  if (last < first_hashed) return first_hashed;
  table.skip((last - first_hashed) * 4);
  while ((table.u32() & 1) == 0 && table.ok()) ++last;
  return table.ok() ? last + 1 : 0;
}

}  // namespace

Result<SymbolTable> SymbolTable::find(const Image& image, uint32_t type) {
  SymbolTable table;
  table.order_ = image.order();
  table.is_64_bit_ = image.is_64_bit();
  if (image.section_count() == 0 && type == SHT_DYNSYM) table.locate_through_segments(image);

  Section symbols;
  for (size_t index = 1; index < image.section_count() && symbols.type != type; ++index) {
    symbols = image.section(index);
  }
  if (symbols.type != type) return table;
  UNSPOOL_TRY(entries, image.contents(symbols));
  UNSPOOL_TRY(names, image.contents(image.section(symbols.link)));
  table.entries_ = entries;
  table.names_ = names;

  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section extra = image.section(index);
    if (extra.link != symbols.index) continue;
    const Bytes contents = image.contents(extra).value_or({});
    if (extra.type == SHT_SYMTAB_SHNDX) table.large_section_indices_ = contents;
    if (extra.type == SHT_GNU_versym) table.versions_ = contents;
    if (extra.type == SHT_GNU_HASH) table.gnu_hash_ = contents;
  }
  return table;
}

void SymbolTable::locate_through_segments(const Image& image) {
  const auto dynamic = image.find_segment(PT_DYNAMIC);
  if (!dynamic) return;
  size_t count = 0;
  for (ByteReader in = image.reader(image.contents(*dynamic).value_or({})); !in.at_end();) {
    const uint64_t tag = in.sized(image.address_size());
    const uint64_t value = in.sized(image.address_size());
    if (tag == DT_NULL) break;
    if (tag == DT_SYMTAB) entries_ = image.bytes_from(value);
    if (tag == DT_STRTAB) names_ = image.bytes_from(value);
    if (tag == DT_VERSYM) versions_ = image.bytes_from(value);
    if (tag == DT_GNU_HASH) gnu_hash_ = image.bytes_from(value);
    if (count != 0 || (tag != DT_HASH && tag != DT_GNU_HASH)) continue;
    ByteReader hash = image.reader(image.bytes_from(value));
    if (tag == DT_HASH) hash.skip(4);  // The number of buckets.
    count = tag == DT_HASH ? hash.u32() : count_from_gnu_hash(hash, image.address_size());
  }
  entries_ = entries_.first(std::min(count, size()) * entry_size());
}

SymbolEntry SymbolTable::operator[](size_t index) const {
  SymbolEntry symbol;
  ByteReader in(entries_, order_);
  in.seek(index * entry_size());
  symbol.name_offset = in.u32();
  if (!is_64_bit_) {
    symbol.value = in.u32();
    symbol.size = in.u32();
  }
  const uint8_t info = in.u8();
  symbol.type = ELF64_ST_TYPE(info);
  symbol.binding = ELF64_ST_BIND(info);
  in.skip(1);  // st_other
  const uint16_t section = in.u16();
  if (is_64_bit_) {
    symbol.value = in.u64();
    symbol.size = in.u64();
  }
  if (section == SHN_XINDEX) {
    ByteReader indices(large_section_indices_, order_);
    indices.seek(index * 4);
    symbol.section = indices.u32();
  } else if (section < SHN_LORESERVE) {
    symbol.section = section;
  }
  return symbol;
}

void SymbolTable::for_each_named(std::string_view wanted,
                                 FunctionRef<void(const SymbolEntry&)> visit) const {
  const auto consider = [&](size_t index) {
    const SymbolEntry symbol = (*this)[index];
    if (symbol.section != 0 && name(symbol) == wanted) visit(symbol);
  };
  ByteReader table(gnu_hash_, order_);
  const uint64_t bucket_count = table.u32();
  if (bucket_count == 0) {
    for (size_t index = 0; index < size(); ++index) consider(index);
    return;
  }
  const uint32_t hash = gnu_hash(wanted);
  const uint32_t first_hashed = table.u32();
  const uint64_t buckets = 16 + uint64_t{table.u32()} * (is_64_bit_ ? 8 : 4);
  table.seek(buckets + hash % bucket_count * 4);
  size_t index = table.u32();
  if (index == 0 || index < first_hashed) return;
  table.seek(buckets + (bucket_count + index - first_hashed) * 4);
  // Each link has a symbol's hash, and its lowest bit ends the chain.
  for (uint32_t link = 0; (link & 1) == 0 && table.ok(); ++index) {
    link = table.u32();
    if ((link | 1) == (hash | 1)) consider(index);
  }
}

bool SymbolTable::is_old_version(size_t index) const {
  constexpr uint16_t hidden = 0x8000;
  ByteReader in(versions_, order_);
  in.seek(index * 2);
  return (in.u16() & hidden) != 0;
}

}  // namespace unspool::elf
