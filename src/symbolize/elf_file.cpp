#include "symbolize/elf_file.hpp"

#include <sys/mman.h>

#include <climits>

#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "base/writer.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"
#include "process/module_identity.hpp"

namespace unspool::symbolize {

Result<ElfFile> ElfFile::open(const char* path, Arena& arena, Check check) {
  UNSPOOL_TRY(file, sys::File::open_regular(path));
  UNSPOOL_TRY(mapped, MappedFile::from_descriptor(file.descriptor()));
  UNSPOOL_TRY(image, elf::Image::parse(mapped.bytes()));
  UNSPOOL_CHECK(check(image));
  UNSPOOL_CHECK(arena.adopt(mapped.release()));

  FixedString<64> link;
  process::write_proc_folder(link, process::Module::this_process)
      .text("fd/")
      .decimal(static_cast<uint64_t>(file.descriptor()));
  char buffer[PATH_MAX];
  UNSPOOL_TRY(given_path, arena.copy(std::string_view(path)));
  UNSPOOL_TRY(real_path, arena.copy(sys::read_link(link.c_str(), buffer).value_or(given_path)));
  return ElfFile{image, given_path, real_path, image.build_id(), mapped.modified(), true};
}

void ElfFile::drop_pages(Bytes part) const {
  const AddressRange whole{to_address(image.bytes().data()),
                           to_address(image.bytes().data()) + image.bytes().size()};
  const Address start = to_address(part.data());
  if (!is_mapped || !whole.contains(start, part.size())) return;
  const Address first_page = align_down(start, sys::page_size());
  sys::call(SYS_madvise, first_page, start + part.size() - first_page, MADV_DONTNEED);
}

bool ElfFile::is_intact() const { return process::is_intact(image, build_id); }

}  // namespace unspool::symbolize
