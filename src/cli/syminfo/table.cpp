#include "cli/syminfo/table.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "cli/syminfo/names.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli::syminfo {
namespace {

/// Longer names are cut, so that a small file cannot ask for endless work.
constexpr size_t max_name_length = size_t{64} << 10;

/// Solaris's entries for the libraries that single symbols are filtered to.
constexpr uint64_t symbol_auxiliary_tag = 0x6000000d;
constexpr uint64_t symbol_filter_tag = 0x6000000f;

std::string_view name_at(Bytes table, uint64_t offset) {
  if (offset >= table.size()) throw Failure("a name lies outside its string table");
  const std::string_view rest = as_text(table).substr(offset, max_name_length);
  return rest.substr(0, rest.find('\0'));
}

Bytes contents(const elf::Image& image, const elf::Section& section, const char* role) {
  if ((section.flags & SHF_COMPRESSED) != 0) throw Failure(formatted("the {} is compressed", role));
  const Result<Bytes> bytes = image.contents(section);
  if (!bytes) throw Failure(formatted("cannot read the {}: {}", role, bytes.error().message));
  return *bytes;
}

Bytes linked_strings(const elf::Image& image, const elf::Section& user) {
  const elf::Section strings = image.section(user.link);
  if (strings.type != SHT_STRTAB) {
    throw Failure(formatted("section {} does not link to a string table", user.index));
  }
  return contents(image, strings, "string table");
}

std::optional<elf::Section> first_of_type(const elf::Image& image, uint32_t type) {
  for (size_t index = 1; index < image.section_count(); ++index) {
    if (const elf::Section section = image.section(index); section.type == type) return section;
  }
  return std::nullopt;
}

size_t symbol_size(const elf::Image& image) {
  return image.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

template <class T>
T field(const elf::Image& image, Bytes bytes, size_t offset) {
  const T value = load<T>(bytes.data() + offset);
  return image.order() == std::endian::native ? value : byte_swap(value);
}

}  // namespace

std::optional<Table> Table::find(const elf::Image& image) {
  if (const Status status = image.section_table(); !status) throw Failure(status.error().message);
  const std::optional<elf::Section> section = first_of_type(image, SHT_SUNW_syminfo);
  if (!section) return std::nullopt;
  return Table(image, *section);
}

Table::Table(const elf::Image& image, const elf::Section& section)
    : image_(image),
      offset_(section.offset),
      records_(contents(image, section, "syminfo section")) {
  if (records_.size() % record_size != 0) {
    throw Failure("the syminfo section ends in a partial record");
  }
  const elf::Section symbols = image.section(section.link);
  if (symbols.type != SHT_DYNSYM && symbols.type != SHT_SYMTAB) {
    throw Failure("the syminfo section does not link to a symbol table");
  }
  symbols_ = contents(image, symbols, "symbol table");
  symbol_names_ = linked_strings(image, symbols);
  if (size() > symbols_.size() / symbol_size(image)) {
    throw Failure("the syminfo section has more records than there are symbols");
  }
  if (const elf::Section named = image.section(section.info); named.type == SHT_DYNAMIC) {
    read_libraries(named);
  } else if (const auto dynamic = first_of_type(image, SHT_DYNAMIC)) {
    read_libraries(*dynamic);
  }
  // A bad name is reported now rather than halfway through a listing.
  for (size_t index = 0; index < size(); ++index) symbol(index);
}

void Table::read_libraries(const elf::Section& dynamic) {
  const Bytes entries = contents(image_, dynamic, "dynamic section");
  const size_t width = image_.address_size();
  const auto word = [&](size_t index) -> uint64_t {
    return width == 8 ? field<uint64_t>(image_, entries, index * width)
                      : field<uint32_t>(image_, entries, index * width);
  };
  const size_t count = std::min<size_t>(entries.size() / (2 * width), SYMINFO_BT_LOWRESERVE);
  for (size_t index = 0; index < count && word(2 * index) != DT_NULL; ++index) {
    const uint64_t tag = word(2 * index);
    const bool is_library = tag == DT_NEEDED || tag == DT_FILTER || tag == DT_AUXILIARY ||
                            tag == symbol_auxiliary_tag || tag == symbol_filter_tag;
    libraries_.push_back(is_library ? name_at(linked_strings(image_, dynamic), word(2 * index + 1))
                                    : std::string_view());
  }
}

Record Table::record(size_t index) const {
  return {field<uint16_t>(image_, records_, index * record_size),
          field<uint16_t>(image_, records_, index * record_size + sizeof(uint16_t))};
}

std::string_view Table::symbol(size_t index) const {
  const auto name = field<uint32_t>(image_, symbols_, index * symbol_size(image_));
  return name == 0 ? std::string_view() : name_at(symbol_names_, name);
}

std::string_view Table::library(size_t index) const {
  // The record of the null symbol holds the table's version instead.
  const uint16_t entry = record(index).bound_to;
  const bool is_version = index == 0 && symbol(0).empty();
  if (is_version || record(index).is_blank() || entry >= libraries_.size()) return {};
  return libraries_[entry];
}

size_t Table::index_of(const std::string& symbol_name) const {
  std::vector<size_t> matches;
  for (size_t index = 0; index < size(); ++index) {
    if (symbol(index) == symbol_name) matches.push_back(index);
  }
  if (matches.size() == 1) return matches[0];
  if (matches.size() > 1) {
    throw Failure(formatted("{} symbols are named {}: choose one by index, such as '#{}' or '#{}'",
                            matches.size(), symbol_name, matches[0], matches[1]));
  }
  const auto index =
      symbol_name.starts_with('#') ? parse_number(symbol_name.substr(1)) : std::nullopt;
  if (!index || *index >= size()) throw Failure("no syminfo record for the symbol " + symbol_name);
  return *index;
}

uint16_t Table::parse_binding(const std::string& text) const {
  if (const auto value = binding_value(text)) return *value;
  if (const auto found = std::ranges::find(libraries_, text); found != libraries_.end()) {
    return static_cast<uint16_t>(found - libraries_.begin());
  }
  const std::optional<uint64_t> number = parse_number(text);
  if (number && *number <= UINT16_MAX) return static_cast<uint16_t>(*number);
  throw Failure(formatted(
      "{} is not a library that the file needs, nor self, parent, none, extern or a 16-bit number",
      text));
}

std::string Table::encode(Record value) const {
  const bool swaps = image_.order() != std::endian::native;
  const Elf64_Syminfo stored{swaps ? byte_swap(value.bound_to) : value.bound_to,
                             swaps ? byte_swap(value.flags) : value.flags};
  return {reinterpret_cast<const char*>(&stored), sizeof stored};
}

}  // namespace unspool::cli::syminfo
