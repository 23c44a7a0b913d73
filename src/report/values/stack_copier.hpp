#pragma once

#include "base/arena.hpp"
#include "report/report.hpp"

namespace unspool::report {

/// Copies the frames of stacks, innermost first, for a report that outlasts them. Of a large frame
/// it takes both ends, where compilers put arguments. Signal-safe; for one thread at a time.
class StackCopier {
 public:
  static constexpr size_t per_thread = size_t{64} << 10;
  static constexpr size_t in_all = size_t{16} << 20;
  static constexpr size_t largest_whole_frame = size_t{8} << 10;

  /// Copies the frames whose registers the thread has.
  void copy(const arch::Architecture& architecture, process::Memory& memory, Thread& thread,
            Arena& arena);

 private:
  size_t left_ = in_all;
};

}  // namespace unspool::report
