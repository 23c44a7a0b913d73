#pragma once

#include <atomic>
#include <cerrno>

#include "base/arena.hpp"

namespace unspool::symbolize {

/// Whether trying again later may succeed, so that the failure must not be remembered.
inline bool is_transient(const Error& error) {
  return error.kind == ErrorKind::no_memory || error.code == EMFILE || error.code == ENFILE;
}

/// A value that is built on first need. Nobody waits for a builder, which may be the interrupted
/// thread: racing callers each build one, and all use the first. Thread-safe and signal-safe.
template <class T>
class Lazy {
 public:
  /// `build(T&)` fills in a new `T`, which never moves, and returns a `Status`.
  template <class Build>
  Result<T*> get(Arena& arena, const Build& build) {
    Record* record = record_.load(std::memory_order_acquire);
    if (record == nullptr) [[unlikely]]
      record = publish(arena, build);
    if (record == nullptr) return out_of_memory;
    if (record->failure != nullptr) [[unlikely]]
      return *record->failure;
    return &record->value;
  }

  /// Null unless it has been built.
  T* peek() const {
    Record* record = record_.load(std::memory_order_acquire);
    return record == nullptr || record->failure != nullptr ? nullptr : &record->value;
  }

 private:
  struct Record {
    const Error* failure = nullptr;
    T value;
  };

  template <class Build>
  [[gnu::noinline]] Record* publish(Arena& arena, const Build& build) {
    auto* record = arena.create<Record>();
    if (record == nullptr) return nullptr;
    if (const Status status = build(record->value); !status) {
      record->failure = arena.create<Error>(status.error());
      if (record->failure == nullptr) return nullptr;
      if (is_transient(status.error())) return record;
    }
    Record* first = nullptr;
    return record_.compare_exchange_strong(first, record, std::memory_order_acq_rel) ? record
                                                                                     : first;
  }

  std::atomic<Record*> record_{nullptr};
};

}  // namespace unspool::symbolize
