#pragma once

#include <utility>

#include "base/bytes.hpp"
#include "base/file_time.hpp"
#include "base/result.hpp"

namespace unspool {

/// A whole regular file, mapped read-only. Holds no descriptor. Signal-safe.
class MappedFile {
 public:
  MappedFile() = default;
  MappedFile(MappedFile&& other) noexcept
      : bytes_(std::exchange(other.bytes_, {})), modified_(other.modified_) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    modified_ = other.modified_;
    return *this;
  }
  ~MappedFile();

  static Result<MappedFile> open(const char* path);
  static Result<MappedFile> from_descriptor(int descriptor);

  Bytes bytes() const { return bytes_; }
  FileTime modified() const { return modified_; }

  /// Gives up ownership: the caller unmaps the bytes with `sys::unmap_pages`, or never.
  Bytes release() { return std::exchange(bytes_, {}); }

 private:
  Bytes bytes_;
  FileTime modified_;
};

}  // namespace unspool
