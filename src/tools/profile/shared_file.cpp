#include "tools/profile/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "crash/reserve.hpp"
#include "process/maps.hpp"
#include "sampling/store.hpp"
#include "tools/problems.hpp"
#include "tools/profile/numbers.hpp"

namespace unspool::tools {
namespace {

void require(bool succeeded) {
  if (!succeeded)
    throw InputError(formatted("cannot make the memory for samples: {}", std::strerror(errno)));
}

uint64_t affordable_size() {
  const uint64_t room =
      std::min<uint64_t>(crash::soft_limit(RLIMIT_FSIZE), crash::soft_limit(RLIMIT_AS) / 8);
  if (room < sampling::min_store_size)
    throw InputError("the memory for samples needs a `ulimit -f` of at least 256 KiB");
  return std::min(std::bit_floor(room), sampling::max_store_size);
}

}  // namespace

SharedFile::SharedFile(uint64_t frequency) {
  const uint64_t size = affordable_size();
  const sys::File created(memfd_create("unspool-profile", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  require(created.descriptor() >= 0);
  // We may have been started without a standard error.
  file_ = sys::File(fcntl(created.descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const int file = file_.descriptor();
  struct stat status{};
  // If it could be cut short, every process that has it would fault.
  require(file >= 0 && ftruncate(file, static_cast<off_t>(size)) == 0 &&
          fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && fstat(file, &status) == 0);
  inode_ = status.st_ino;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED);
  memory_ = {static_cast<uint8_t*>(memory), size};

  // This clock moves once in each tick.
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  sampling::StoreHeader& header = sampling::format_store(memory, size);
  header.tick = std::max<uint64_t>(tick.tv_nsec, 1);
  header.period = period_ = std::max(nanoseconds_per_second / frequency, header.tick);
}

SharedFile::~SharedFile() { munmap(memory_.data(), memory_.size()); }

std::string SharedFile::address() const {
  // /proc may be that of another PID namespace.
  return formatted("{}:/proc/{}/fd/{}", inode_,
                   std::filesystem::read_symlink("/proc/self").native(), file_.descriptor());
}

bool has_mapped_store(int process, uint64_t inode) {
  bool is_found = false;
  static_cast<void>(process::for_each_mapping(process, [&](const process::Mapping& mapping) {
    is_found = mapping.inode == inode && mapping.path.starts_with("/memfd:");
    return !is_found;
  }));
  return is_found;
}

}  // namespace unspool::tools
