#pragma once

#include <span>

#include "base/arena.hpp"
#include "base/function_ref.hpp"
#include "report/report.hpp"

namespace unspool::report {

using Group = std::span<const Thread* const>;

/// Each set of threads that have the same stack, wait for the same lock if for any, and did not
/// crash, and each other thread alone. The sets, and the threads in each, keep their order. Without
/// memory, every thread is alone. Signal-safe.
class Groups {
 public:
  explicit Groups(std::span<const Thread> threads);

  void for_each(FunctionRef<void(Group)> visit) const;

 private:
  std::span<const Thread> threads_;
  ScopedArena arena_;
  /// By the index of a group's first thread.
  std::span<Group> groups_;
};

}  // namespace unspool::report
