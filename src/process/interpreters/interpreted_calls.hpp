#pragma once

#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/concurrent_map.hpp"
#include "base/page_vector.hpp"

namespace unspool::process {

/// A call in an interpreted language. Its strings are terminated, and an unknown line is 0.
struct InterpretedCall {
  std::string_view language;
  std::string_view function;
  std::string_view file;
  uint32_t line = 0;

  bool operator==(const InterpretedCall&) const = default;
};

/// The calls that one native frame of an interpreter was running, innermost first.
using InterpretedRun = std::span<const InterpretedCall* const>;

/// The interpreted calls of one report. It keeps each call and each run once, so equal ones have
/// the same address or number, and stacks can be compared without their text. Signal-safe; for one
/// thread at a time.
class InterpretedCalls {
 public:
  /// Copies the text. Null when out of memory.
  const InterpretedCall* keep(const InterpretedCall& call);
  /// The run's number; 0 if it is empty, or when out of memory.
  uint32_t keep(InterpretedRun run);

  /// Where a reader may note the call that it has made of some state, to save reading that again.
  /// Null when out of memory.
  const InterpretedCall** memo(uint64_t key) {
    const InterpretedCall** place = memos_.at(arena_, key);
    if (place != nullptr && *place == nullptr) ++memo_count_;
    return place;
  }
  size_t memo_count() const { return memo_count_; }

  /// Empty for 0.
  InterpretedRun run(uint32_t number) const {
    return number == 0 ? InterpretedRun() : runs_[number - 1];
  }

 private:
  ScopedArena arena_;
  /// Both by a hash of the contents.
  ConcurrentMap<const InterpretedCall*> calls_;
  ConcurrentMap<uint32_t> numbers_;
  ConcurrentMap<const InterpretedCall*, 8> memos_;
  PageVector<InterpretedRun> runs_;
  size_t memo_count_ = 0;
};

}  // namespace unspool::process
