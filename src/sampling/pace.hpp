#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace unspool::sampling {

/// Keeps the time that a process spends on samples to a small share of its own. A walk through code
/// without tables can take longer than a period, and the program would then never run again. All
/// times are CPU time, in nanoseconds. Lock-free, thread-safe and signal-safe.
class Pace {
 public:
  /// The share is one part in this many.
  static constexpr uint64_t parts = 32;
  /// For the early walks, which read the tables, and for any later burst.
  static constexpr int64_t most_credit = 20'000'000;

  /// Notes that the program has run, and returns whether a stack may be taken now.
  bool earn(uint64_t time) {
    if (credit_.load(relaxed) < most_credit) add(static_cast<int64_t>(time / parts));
    return credit_.load(relaxed) > 0;
  }

  /// The first walk is free: it loads our own code, and so says nothing about those to come.
  void spend(uint64_t time) {
    if (has_walked_.exchange(true, relaxed)) add(-static_cast<int64_t>(time));
  }

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  void add(int64_t time) {
    int64_t credit = credit_.load(relaxed);
    while (!credit_.compare_exchange_weak(credit, std::min(credit + time, most_credit), relaxed)) {
    }
  }

  std::atomic<int64_t> credit_{most_credit};
  std::atomic<bool> has_walked_{false};
};

}  // namespace unspool::sampling
