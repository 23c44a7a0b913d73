#include "base/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/system.hpp"

namespace unspool {

MappedFile::~MappedFile() { sys::unmap_pages(bytes_.data(), bytes_.size()); }

Result<MappedFile> MappedFile::open(const char* path) {
  UNSPOOL_TRY(file, sys::File::open(path));
  return from_descriptor(file.descriptor());
}

Result<MappedFile> MappedFile::from_descriptor(int descriptor) {
  struct stat status{};
  if (const long answer = sys::call(SYS_fstat, descriptor, &status); answer < 0) {
    return sys::error_from(answer);
  }
  if (S_ISDIR(status.st_mode)) return sys::error_from(-EISDIR);
  if (!S_ISREG(status.st_mode)) return Error{ErrorKind::unsupported, "not a regular file"};

  MappedFile mapped;
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return mapped;
  const long answer = sys::call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (answer < 0) return sys::error_from(answer);
  mapped.bytes_ = {reinterpret_cast<const uint8_t*>(answer), size};
  return mapped;
}

}  // namespace unspool
