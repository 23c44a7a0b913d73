#include "symbolize/index/index_file.hpp"

#include "base/mapped_file.hpp"
#include "elf/compression.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::symbolize {
namespace {

/// A report gives the message after the binary's path, and not the index's.
Error about_index(Error error) {
  if (is_transient(error)) return error;
  error.message = error.code == EACCES ? "the index cannot be opened: permission denied"
                                       : "the index is not a file that can be read";
  return error;
}

}  // namespace

Result<IndexFile> IndexFile::open(const char* path, Arena& arena, Check check) {
  Result<MappedFile> opened = MappedFile::open(path);
  if (!opened) return about_index(opened.error());
  MappedFile& mapped = *opened;
  UNSPOOL_TRY(index, gsym::Index::parse(mapped.bytes()));
  UNSPOOL_CHECK(check(index));
  UNSPOOL_CHECK(arena.adopt(mapped.release()));
  UNSPOOL_TRY(kept_path, arena.copy(std::string_view(path)));
  return IndexFile{index, kept_path, mapped.modified()};
}

Result<IndexFile> IndexFile::in_section_of(const ElfFile& binary, Arena& arena, Check check) {
  const elf::Section section = binary.image.find_section(".gsym").value_or(elf::Section());
  // A debug file lists the sections of its binary, without their contents.
  if (section.type == SHT_NULL || section.type == SHT_NOBITS)
    return Error{ErrorKind::not_found, "no .gsym section"};
  UNSPOOL_TRY(bytes, elf::section_contents(binary.image, section, arena));
  UNSPOOL_TRY(index, gsym::Index::parse(bytes));
  UNSPOOL_CHECK(check(index));
  return IndexFile{index, binary.path, binary.modified};
}

bool IndexFile::is_intact() const {
  return process::is_readable(to_address(&index.bytes().back())) && index.has_same_header();
}

}  // namespace unspool::symbolize
