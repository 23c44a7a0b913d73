#include "crash/preload/sampling/shared_store.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/environment.hpp"
#include "crash/own_pages.hpp"
#include "crash/preload/children/child_environment.hpp"
#include "crash/reserve.hpp"
#include "crash/settings.hpp"

namespace unspool::preload {
namespace {

using sampling::Obstacle;

/// The path in the variable; null if it does not lead to the store. It is one of the command's
/// descriptors, so it may have become another process's.
const char* find_store(const char* value) {
  std::string_view path = value;
  const uint64_t inode = parse_number(take_until(path, ':'), 10);
  struct stat file{};
  const bool is_there = sys::call(SYS_newfstatat, AT_FDCWD, path.data(), &file, 0) == 0 &&
                        S_ISREG(file.st_mode) && file.st_ino == inode && file.st_nlink == 0 &&
                        static_cast<uint64_t>(file.st_size) >= sampling::min_store_size;
  return is_there ? path.data() : nullptr;
}

Address map_more(Address first_part, uint64_t size) {
  // Under a limit, the address space is the program's to use.
  if (size > crash::soft_limit(RLIMIT_AS) / 32) return 0;
  // With no old size, this makes a second mapping of the same file.
  const long answer = sys::call(SYS_mremap, first_part, 0, size, MREMAP_MAYMOVE);
  if (answer < 0) return 0;
  const auto start = static_cast<Address>(answer);
  crash::note_own_range({start, start + size});
  return start;
}

std::optional<Obstacle> obstacle_for(crash::Preloading preloading, char* const* environment) {
  if (const std::optional<Obstacle> obstacle = crash::obstacle_to_sampling(preloading))
    return obstacle;
  if (preloading != crash::Preloading::works) return std::nullopt;
  const char* value = find_variable(sampling::store_variable, environment);
  if (value == nullptr || !asks_for_us(environment)) return Obstacle::cleared_environment;
  // Unlike `stat`, this leaves out the capabilities that `exec` is about to drop.
  const char* path = find_store(value);
  if (path == nullptr || sys::call(SYS_faccessat, AT_FDCWD, path, W_OK) == -EACCES)
    return Obstacle::out_of_reach;
  return std::nullopt;
}

}  // namespace

void open_shared_store() {
  const char* value = crash::is_privileged() ? nullptr : find_variable(sampling::store_variable);
  const char* path = value != nullptr ? find_store(value) : nullptr;
  if (path == nullptr) return;
  const sys::File file(static_cast<int>(sys::call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC)));
  constexpr uint64_t size = sampling::min_store_size;
  const long answer =
      sys::call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (answer < 0) return;
  const auto start = static_cast<Address>(answer);
  if (!shared_store.open(start, map_more)) return sys::unmap_pages(to_pointer(start), size);
  sys::call(SYS_madvise, start, size, MADV_DONTDUMP);
  crash::note_own_range({start, start + size});
}

void note_new_program(std::string_view name, crash::Preloading preloading,
                      char* const* environment) {
  if (const std::optional<Obstacle> obstacle = obstacle_for(preloading, environment))
    shared_store.keep(sampling::NoteRecord{*obstacle}, as_bytes(name));
}

}  // namespace unspool::preload
