#include "compat/libelf/output.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

namespace unspool::libelf {
namespace {

constinit std::atomic<uint8_t> fill_byte{0};

/// Gathers small neighbouring pieces into one system call.
class Output {
 public:
  static constexpr size_t capacity = size_t{64} << 10;

  Output(int descriptor, uint64_t base, uint8_t* buffer)
      : descriptor_(descriptor), base_(base), buffer_(buffer) {}

  bool put(Piece piece) {
    if (piece.bytes != nullptr && piece.extent.size >= capacity) {
      return flush() && write(piece.extent, piece.bytes);
    }
    for (Extent& rest = piece.extent; rest.size != 0;) {
      if (rest.offset != pending_.end() || pending_.size == capacity) {
        if (!flush()) return false;
        pending_.offset = rest.offset;
      }
      const size_t count = std::min(rest.size, capacity - pending_.size);
      if (piece.bytes != nullptr) {
        std::memcpy(buffer_ + pending_.size, piece.bytes, count);
        piece.bytes += count;
      } else {
        std::memset(buffer_ + pending_.size, fill_byte.load(std::memory_order_relaxed), count);
      }
      pending_.size += count;
      rest = {rest.offset + count, rest.size - count};
    }
    return true;
  }

  bool flush() { return write(std::exchange(pending_, {}), buffer_); }

 private:
  bool write(Extent extent, const uint8_t* bytes) const {
    for (uint64_t done = 0; done < extent.size;) {
      const ssize_t count = pwrite(descriptor_, bytes + done, extent.size - done,
                                   static_cast<off_t>(base_ + extent.offset + done));
      if (count == 0 || (count < 0 && errno != EINTR)) return fail_io(count == 0 ? EIO : errno);
      if (count > 0) done += count;
    }
    return true;
  }

  int descriptor_;
  uint64_t base_;
  uint8_t* buffer_;
  Extent pending_;
};

int allocate(int descriptor, off_t from, off_t to) {
  int error = 0;
  while (from < to && (error = posix_fallocate(descriptor, from, to - from)) == EINTR) {
  }
  return error;
}

/// Makes sure of the blocks for `size` bytes, or leaves the file as it was.
bool reserve(int descriptor, off_t old_size, off_t size) {
  // Asking first avoids SIGXFSZ, and the limit also stops writes inside the present size.
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(size) > limit.rlim_cur) {
    return fail_io(EFBIG);
  }
  int error = allocate(descriptor, 0, size);
  // Where the C library imitates the call, it cannot read a write-only file to find its holes.
  if (error == EBADF) error = allocate(descriptor, old_size, size);
  if (error == 0 || error == EOPNOTSUPP || error == EINVAL) return true;
  if (size > old_size && ftruncate(descriptor, old_size) != 0) return fail_io(errno);
  return fail_io(error);
}

}  // namespace

bool write_pieces(const Source& source, std::span<const Piece> pieces, uint64_t size,
                  bool is_member) {
  const int descriptor = source.descriptor();
  struct stat status;
  const int mode = fcntl(descriptor, F_GETFL);
  if (mode < 0 || fstat(descriptor, &status) != 0) return fail_io(errno);
  if ((mode & O_ACCMODE) == O_RDONLY || (mode & O_APPEND) != 0) return fail_io(EBADF);
  Pool scratch;
  uint8_t* buffer = scratch.bytes(Output::capacity);
  const bool is_regular = S_ISREG(status.st_mode);
  const auto end = static_cast<off_t>(source.base() + size);
  if (buffer == nullptr || (is_regular && !reserve(descriptor, status.st_size, end))) return false;

  Output output(descriptor, source.base(), buffer);
  for (const Piece& piece : pieces) {
    if (!output.put(piece)) return false;
  }
  if (!output.flush()) return false;
  if (!is_regular) return true;
  if (!is_member && end != status.st_size && ftruncate(descriptor, end) != 0) return fail_io(errno);
  // Writing clears these bits. Only the owner may restore them, and for others they stay off.
  if ((status.st_mode & (S_ISUID | S_ISGID)) != 0) fchmod(descriptor, status.st_mode & ~S_IFMT);
  return true;
}

}  // namespace unspool::libelf

void elf_fill(int fill) {
  unspool::libelf::fill_byte.store(static_cast<uint8_t>(fill), std::memory_order_relaxed);
}
