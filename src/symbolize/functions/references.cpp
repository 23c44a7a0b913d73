#include "symbolize/functions/references.hpp"

#include "arch/architecture.hpp"

namespace unspool::symbolize {
namespace {

/// Relocations and dynamic symbols have it in such a word too.
bool holds_word(Bytes data, uint64_t word) {
  for (size_t offset = 0; offset + sizeof word <= data.size(); offset += sizeof word) {
    if (load<uint64_t>(&data[offset]) == word) return true;
  }
  return false;
}

}  // namespace

bool is_only_called(const elf::Image& file, FileAddress start) {
  const arch::Architecture* architecture = arch::find_architecture(file.machine());
  if (architecture == nullptr || file.section_count() == 0 || file.bytes_from(start).empty())
    return false;
  const auto is_loaded = [](const elf::Section& section) {
    return (section.flags & SHF_ALLOC) != 0 && section.type != SHT_NOBITS;
  };
  uint64_t size = 0;
  for (size_t index = 1; index < file.section_count(); ++index) {
    if (const elf::Section section = file.section(index); is_loaded(section))
      size += std::min<uint64_t>(section.size, max_searched_size + 1);
  }
  if (size > max_searched_size) return false;
  for (size_t index = 1; index < file.section_count(); ++index) {
    const elf::Section section = file.section(index);
    if (!is_loaded(section)) continue;
    const Result<Bytes> bytes = file.contents(section);
    if (!bytes || ((section.flags & SHF_EXECINSTR) != 0
                       ? architecture->may_refer_to(*bytes, section.address, start)
                       : holds_word(*bytes, start))) {
      return false;
    }
  }
  return true;
}

}  // namespace unspool::symbolize
