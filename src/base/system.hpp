#pragma once

#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"
#include "base/direct_call.hpp"
#include "base/result.hpp"

// System calls that leave errno alone, are no cancellation points and bypass interposed wrappers.
// Everything here is thread-safe and signal-safe.

namespace unspool::sys {

/// Returns the kernel's answer: a negated errno on failure.
long raw_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0);

template <class... Args>
long call(long number, Args... args) {
  return raw_call(number, to_call_argument(args)...);
}

/// Older headers lack it.
inline constexpr long close_range_number = 436;

/// The error for a negative answer of `call`, with the errno in words as its message.
Error error_from(long answer);

/// The smallest page size of any supported system.
inline constexpr size_t min_page_size = 4096;
size_t page_size();

/// An entry of the auxiliary vector, or 0.
uint64_t auxiliary_value(uint64_t type);

/// Zeroed read-write pages that cost nothing until touched; null on failure.
void* map_pages(size_t size);
/// Grows or shrinks such pages, which may move; null on failure, when the old ones stay.
void* remap_pages(void* pages, size_t old_size, size_t new_size);
void unmap_pages(const void* pages, size_t size);

/// An open descriptor, closed on destruction.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  /// Opens for reading. Does not wait for the writer of a FIFO.
  static Result<File> open(const char* path);

  /// The same for a path from untrusted input. Nothing but a regular file is opened, since merely
  /// opening a device can set it off, and opening a FIFO wakes its writer.
  static Result<File> open_regular(const char* path);

  int descriptor() const { return descriptor_; }

  /// Reads once; 0 means the end of the file.
  Result<size_t> read(std::span<char> buffer) const;

 private:
  int descriptor_ = -1;
};

Status check_regular(const struct stat& status);

/// Whether the path leads to a pipe or FIFO. Does not wait for a file system that has hung.
bool is_pipe(const char* path);

/// Fails if no file could be opened now for want of a descriptor.
Status check_free_descriptor();

Status write_all(int descriptor, std::string_view text);

/// The target of a symbolic link, terminated, in `buffer`.
Result<std::string_view> read_link(const char* path, std::span<char> buffer);

}  // namespace unspool::sys
