#include "base/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/system.hpp"

namespace unspool {

MappedFile::~MappedFile() { sys::unmap_pages(bytes_.data(), bytes_.size()); }

Result<MappedFile> MappedFile::open(const char* path) {
  UNSPOOL_TRY(file, sys::File::open_regular(path));
  return from_descriptor(file.descriptor());
}

Result<MappedFile> MappedFile::from_descriptor(int descriptor) {
  struct stat status{};
  if (const long answer = sys::call(SYS_fstat, descriptor, &status); answer < 0) {
    return sys::error_from(answer);
  }
  UNSPOOL_CHECK(sys::check_regular(status));

  MappedFile mapped;
  mapped.modified_ = FileTime(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return mapped;
  const long answer = sys::call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (answer < 0) return sys::error_from(answer);
  mapped.bytes_ = {reinterpret_cast<const uint8_t*>(answer), size};
  return mapped;
}

}  // namespace unspool
