#include "base/system.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/counts.hpp"
#include "base/spare_pages.hpp"

namespace unspool::sys {
namespace {

// strerror may allocate and take the locale's lock.
const char* describe(int code) {
  switch (code) {
    case EPERM:
      return "operation not permitted";
    case ENOENT:
      return "no such file or directory";
    case ESRCH:
      return "no such process";
    case EIO:
      return "input/output error";
    case EBADF:
      return "bad file descriptor";
    case EAGAIN:
      return "resource temporarily unavailable";
    case ENOMEM:
      return "out of memory";
    case EACCES:
      return "permission denied";
    case EFAULT:
      return "bad address";
    case EEXIST:
      return "file exists";
    case ENOTDIR:
      return "not a directory";
    case EISDIR:
      return "is a directory";
    case EINVAL:
      return "invalid argument";
    case ENFILE:
    case EMFILE:
      return "too many open files";
    case EFBIG:
      return "file too large";
    case ENOSPC:
      return "no space left on device";
    case EROFS:
      return "read-only file system";
    case EPIPE:
      return "broken pipe";
    case ENAMETOOLONG:
      return "file name too long";
    case ENOSYS:
      return "system call not available";
    case ELOOP:
      return "too many levels of symbolic links";
    case EDQUOT:
      return "disk quota exceeded";
    default:
      return "system call failed";
  }
}

[[maybe_unused]] void* pages_or_null(long answer) {
  return answer < 0 ? nullptr : reinterpret_cast<void*>(answer);
}

void* move_pages(void* pages, size_t old_size, size_t new_size) {
  void* moved = map_pages(new_size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, pages, old_size < new_size ? old_size : new_size);
  unmap_pages(pages, old_size);
  return moved;
}

template <class... Args>
long call_until_uninterrupted(long number, Args... args) {
  long answer = -EINTR;
  while (answer == -EINTR) answer = call(number, args...);
  return answer;
}

}  // namespace

long raw_call(long number, long a, long b, long c, long d, long e, long f) {
  ++counts.system_calls;
  const int saved = errno;
  long answer = ::syscall(number, a, b, c, d, e, f);
  if (answer == -1) answer = -errno;
  errno = saved;
  return answer;
}

Error error_from(long answer) {
  const int code = static_cast<int>(-answer);
  const ErrorKind kind = code == ENOENT   ? ErrorKind::not_found
                         : code == ENOMEM ? ErrorKind::no_memory
                                          : ErrorKind::system;
  return {kind, describe(code), code};
}

size_t page_size() { return auxiliary_value(AT_PAGESZ); }

uint64_t auxiliary_value(uint64_t type) {
  const int saved = errno;
  const uint64_t value = getauxval(type);
  errno = saved;
  return value;
}

#if defined(__SANITIZE_THREAD__)

// ThreadSanitizer has to see pages come and go, or it takes each reuse of an address for a race.

void* map_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void* remap_pages(void* pages, size_t old_size, size_t new_size) {
  return move_pages(pages, old_size, new_size);
}

void unmap_pages(const void* pages, size_t size) {
  if (pages != nullptr) munmap(const_cast<void*>(pages), size);
}

#else

void* map_pages(size_t size) {
  void* pages = pages_or_null(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  return pages != nullptr ? pages : take_spare_pages(size);
}

void* remap_pages(void* pages, size_t old_size, size_t new_size) {
  // Spare pages are not reused, so an array that kept growing would take them all.
  constexpr size_t largest_spare_array = size_t{32} << 10;
  if (are_spare_pages(pages))
    return new_size > largest_spare_array ? nullptr : move_pages(pages, old_size, new_size);
  return pages_or_null(call(SYS_mremap, pages, old_size, new_size, MREMAP_MAYMOVE));
}

void unmap_pages(const void* pages, size_t size) {
  if (pages != nullptr && !are_spare_pages(pages)) call(SYS_munmap, pages, size);
}

#endif

File::~File() {
  if (descriptor_ >= 0) call(SYS_close, descriptor_);
}

Result<File> File::open(const char* path) {
  const long answer = call_until_uninterrupted(SYS_openat, AT_FDCWD, path,
                                               O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (answer < 0) return error_from(answer);
  return File(static_cast<int>(answer));
}

Result<File> File::open_regular(const char* path) {
  struct stat status{};
  if (call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0) UNSPOOL_CHECK(check_regular(status));
  return open(path);
}

Status check_regular(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return error_from(-EISDIR);
  if (!S_ISREG(status.st_mode)) return Error{ErrorKind::unsupported, "not a regular file"};
  return {};
}

Result<size_t> File::read(std::span<char> buffer) const {
  const long answer = call_until_uninterrupted(SYS_read, descriptor_, buffer.data(), buffer.size());
  if (answer < 0) return error_from(answer);
  return static_cast<size_t>(answer);
}

bool is_pipe(const char* path) {
  // Of statx, which musl's headers lack.
  constexpr int without_asking_server = 0x4000;
  constexpr unsigned type_only = 1;
  constexpr size_t mode_offset = 28;
  alignas(8) uint8_t status[256];
  return call(SYS_statx, AT_FDCWD, path, without_asking_server, type_only, status) == 0 &&
         S_ISFIFO(load<uint16_t>(status + mode_offset));
}

Status check_free_descriptor() {
  const Result<File> root = File::open("/");
  return !root && is_out_of_descriptors(root.error()) ? root.error() : Status();
}

Status write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const long answer = call_until_uninterrupted(SYS_write, descriptor, text.data(), text.size());
    if (answer <= 0) return error_from(answer == 0 ? -EIO : answer);
    text.remove_prefix(static_cast<size_t>(answer));
  }
  return {};
}

Result<std::string_view> read_link(const char* path, std::span<char> buffer) {
  const long answer = call(SYS_readlinkat, AT_FDCWD, path, buffer.data(), buffer.size());
  if (answer < 0) return error_from(answer);
  const auto length = static_cast<size_t>(answer);
  if (length >= buffer.size()) return error_from(-ENAMETOOLONG);
  buffer[length] = '\0';
  return std::string_view(buffer.data(), length);
}

}  // namespace unspool::sys
