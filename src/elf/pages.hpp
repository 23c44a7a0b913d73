#pragma once

#include <sys/mman.h>

#include <span>
#include <utility>

#include "base/arena.hpp"
#include "base/system.hpp"

namespace unspool::elf {

/// A zeroed buffer in a mapping of its own, meant to be filled to its end. Signal-safe.
class Pages {
 public:
  Pages() = default;
  Pages(Pages&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Pages() { sys::unmap_pages(bytes_.data(), bytes_.size()); }

  static Result<Pages> allocate(size_t size) {
    constexpr size_t huge_page_size = size_t{2} << 20;
    Pages pages;
    if (size == 0) return pages;
    auto* start = static_cast<uint8_t*>(sys::map_pages(size));
    if (start == nullptr) return out_of_memory;
    // Faulting in small pages would cost a good part of what inflating into them does.
    if (size >= huge_page_size) sys::call(SYS_madvise, start, size, MADV_HUGEPAGE);
    pages.bytes_ = {start, size};
    return pages;
  }

  std::span<uint8_t> bytes() const { return bytes_; }

  /// Gives up ownership: the caller unmaps the bytes with `sys::unmap_pages`, or never.
  Bytes release() { return std::exchange(bytes_, {}); }

  /// Lets the bytes live as long as `arena`.
  Result<Bytes> move_to(Arena& arena) {
    const Bytes moved = release();
    UNSPOOL_CHECK(arena.adopt(moved));
    return moved;
  }

 private:
  std::span<uint8_t> bytes_;
};

}  // namespace unspool::elf
