#pragma once

#include <pthread.h>

#include <atomic>
#include <optional>

namespace unspool::crash {

/// A key for thread-specific data that is made on first use. It does without `pthread_once`: when
/// preloaded we may run before ThreadSanitizer has set the thread up, and its version of that
/// function would crash. Thread-safe; not signal-safe.
class ThreadKey {
 public:
  /// `on_exit` takes the value of a thread that ends.
  constexpr explicit ThreadKey(void (*on_exit)(void*)) : on_exit_(on_exit) {}

  /// Nothing if the process has run out of keys.
  std::optional<pthread_key_t> get() {
    pthread_key_t key = key_;
    if (key != none) return key;
    pthread_key_t created{};
    if (pthread_key_create(&created, on_exit_) != 0) return std::nullopt;
    if (key_.compare_exchange_strong(key, created)) return created;
    pthread_key_delete(created);
    return key;
  }

  /// For before `on_exit` is unloaded.
  void remove() {
    if (const pthread_key_t key = key_.exchange(none); key != none) pthread_key_delete(key);
  }

 private:
  static constexpr auto none = ~pthread_key_t{0};

  void (*on_exit_)(void*);
  std::atomic<pthread_key_t> key_{none};
};

}  // namespace unspool::crash
