#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/bytes.hpp"
#include "base/result.hpp"

namespace unspool {

/// Hands out zeroed memory from private mappings and takes it all back at once. Runs no
/// destructors. Allocation is lock-free, thread-safe and signal-safe.
class Arena {
 public:
  constexpr Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Aligned to 16 bytes; null when out of memory.
  [[nodiscard]] void* allocate(size_t size);

  template <class T, class... Args>
  [[nodiscard]] T* create(Args&&... args) {
    static_assert(alignof(T) <= alignment);
    void* memory = allocate(sizeof(T));
    return memory == nullptr ? nullptr : new (memory) T(std::forward<Args>(args)...);
  }

  /// `count` elements whose bytes are all zero.
  template <class T>
  Result<std::span<T>> array(size_t count) {
    static_assert(alignof(T) <= alignment && std::is_trivially_destructible_v<T>);
    void* memory = count > max_allocation / sizeof(T) ? nullptr : allocate(count * sizeof(T));
    if (memory == nullptr) return out_of_memory;
    return std::span<T>(static_cast<T*>(memory), count);
  }

  template <class T>
  Result<std::span<std::remove_const_t<T>>> copy(std::span<T> items) {
    UNSPOOL_TRY(result, array<std::remove_const_t<T>>(items.size()));
    if (!items.empty())
      std::memcpy(static_cast<void*>(result.data()), static_cast<const void*>(items.data()),
                  items.size_bytes());
    return result;
  }

  /// A copy that is followed by a terminator.
  Result<std::string_view> copy(std::string_view text);

  /// Takes over a mapping, which `release` unmaps. On failure it is unmapped at once.
  Status adopt(Bytes mapping);

  /// Unmaps everything. No other call may be under way, and nothing handed out may be in use.
  void release();

 private:
  static constexpr size_t alignment = 16;
  static constexpr size_t max_allocation = size_t{1} << 40;

  struct Chunk;
  struct Adopted;

  std::atomic<Chunk*> current_{nullptr};
  std::atomic<Adopted*> adopted_{nullptr};
};

/// An arena that releases its memory when it goes out of scope. A global must be a plain `Arena`,
/// since threads and signal handlers still run while the process exits.
class ScopedArena : public Arena {
 public:
  ScopedArena() = default;
  ~ScopedArena() { release(); }
};

}  // namespace unspool
