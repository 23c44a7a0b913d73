#include "process/core/core_stream.hpp"

#include <sys/stat.h>

#include <cerrno>

#include "process/core/zstd_file.hpp"

namespace unspool::process {

CoreStream::~CoreStream() {
  if (compressed_ != nullptr) compressed_->~ZstdFile();
}

Status CoreStream::open(const char* path) {
  UNSPOOL_TRY(file, sys::File::open(path));
  file_ = std::move(file);
  struct stat status{};
  if (const long answer = sys::call(SYS_fstat, file_.descriptor(), &status); answer < 0) {
    return sys::error_from(answer);
  }
  if (S_ISDIR(status.st_mode)) return sys::error_from(-EISDIR);
  if (!S_ISREG(status.st_mode)) return Error{ErrorKind::unsupported, "not a regular file"};
  size_ = static_cast<uint64_t>(status.st_size);

  uint8_t start[4];
  if (!ZstdFile::has_magic({start, read(0, start)})) return {};
  compressed_ = arena_.create<ZstdFile>(file_.descriptor());
  return compressed_ == nullptr ? out_of_memory : Status();
}

size_t CoreStream::read(uint64_t offset, std::span<uint8_t> out) {
  if (compressed_ != nullptr) return compressed_->read(offset, out);
  size_t done = 0;
  while (done < out.size() && offset < size_) {
    const long count =
        sys::call(SYS_pread64, file_.descriptor(), &out[done], out.size() - done, offset + done);
    if (count == -EINTR) continue;
    if (count <= 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

Result<Bytes> CoreStream::copy(uint64_t offset, uint64_t size, Arena& arena) {
  UNSPOOL_TRY(bytes, arena.array<uint8_t>(size));
  expect(offset, size);
  return Bytes(bytes.first(read(offset, bytes)));
}

void CoreStream::expect(uint64_t offset, uint64_t size) {
  if (compressed_ != nullptr) compressed_->expect(offset, size);
}

uint64_t CoreStream::at_hand(uint64_t offset, uint64_t size) const {
  return compressed_ != nullptr ? compressed_->at_hand(offset, size) : size;
}

bool CoreStream::gather() { return compressed_ != nullptr && compressed_->gather(); }

bool CoreStream::reaches(uint64_t size) {
  return compressed_ != nullptr ? compressed_->reaches(size) : size <= size_;
}

Status CoreStream::damage() const {
  return compressed_ != nullptr ? compressed_->damage() : Status();
}

}  // namespace unspool::process
