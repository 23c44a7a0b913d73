#pragma once

#include <span>
#include <string>

#include "base/system.hpp"

namespace unspool::tools {

/// The file of a new store. It is in memory and has no name, so nothing is left to clean up, and
/// only the pages that are written take room.
class SharedFile {
 public:
  /// `frequency` is lowered to what the kernel's tick allows. Throws `InputError`.
  explicit SharedFile(uint64_t frequency);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  std::span<uint8_t> memory() const { return memory_; }
  uint64_t inode() const { return inode_; }
  /// In nanoseconds.
  uint64_t period() const { return period_; }

  /// The value of `sampling::store_variable`, for as long as this process lives.
  std::string address() const;

 private:
  sys::File file_;
  std::span<uint8_t> memory_;
  uint64_t inode_ = 0;
  uint64_t period_ = 0;
};

/// Whether the process is alive, and one of those that count in the store with this inode.
bool has_mapped_store(int process, uint64_t inode);

}  // namespace unspool::tools
