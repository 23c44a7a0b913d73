#pragma once

#include <unspool/compat/libelf.h>

#include "compat/libelf/pool.hpp"

namespace unspool::libelf {

/// A range of a file.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
  bool operator==(const Extent&) const = default;
};

/// Where a descriptor's bytes come from: a file, a mapping, the caller's memory or part of an
/// archive. Whatever fails here has set the thread's error.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  [[nodiscard]] bool open_file(int file, Elf_Cmd command);
  void open_empty(int file) { descriptor_ = file; }
  void open_memory(char* image, size_t image_size);
  /// `archive` must outlive this.
  void open_member(const Source& archive, Extent extent);

  uint64_t size() const { return size_; }
  /// The offset from the start of the outermost archive.
  uint64_t base() const { return base_; }
  /// -1 if there is none, or it was given up.
  int descriptor() const { return root_->descriptor_ < 0 ? -1 : descriptor_; }
  bool is_read_only() const { return root_->backing_ == Backing::read_only_mapping; }
  bool holds(Extent extent) const {
    return extent.offset <= size_ && extent.size <= size_ - extent.offset;
  }
  /// False if `place` lies in a mapping or the caller's image and writing it would fault.
  bool can_write(const void* place, size_t length) const;

  /// These two need an extent that the source holds.
  [[nodiscard]] bool read(Extent extent, void* to) const;
  /// The bytes in place if they are in memory, or else a copy in `pool`.
  uint8_t* view(Extent extent, Pool& pool) const;
  /// All the bytes, from which later reads are served.
  uint8_t* view_all(Pool& pool);

  void give_up_descriptor() { descriptor_ = -1; }
  /// Forgets any copy of the file, which has been written.
  void note_written(uint64_t new_size);

 private:
  enum class Backing : uint8_t { file, read_only_mapping, private_mapping, callers_memory };

  uint8_t* image() const;

  const Source* root_ = this;
  uint8_t* image_ = nullptr;
  uint64_t base_ = 0;
  uint64_t size_ = 0;
  int descriptor_ = -1;
  Backing backing_ = Backing::file;
};

}  // namespace unspool::libelf
