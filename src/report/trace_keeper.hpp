#pragma once

#include "base/arena.hpp"
#include "base/page_vector.hpp"
#include "report/report.hpp"
#include "unwind/frame.hpp"

namespace unspool::report {

/// Collects the traces of one report, one after another, in bounded memory: of a very deep stack
/// the middle is left out. Signal-safe; for one thread at a time.
class TraceKeeper {
 public:
  /// `caller` is the frame that the walk has stepped to from `entry`. False when out of memory.
  bool add(const unwind::TraceEntry& entry, const unwind::Frame& caller);

  /// Moves the entries added so far into the thread.
  void finish(Thread& thread, Arena& arena);

 private:
  /// Once all traces together have reached the budget, each further one keeps fewer frames.
  static constexpr size_t budget = size_t{1} << 20;
  static constexpr size_t most_inner_frames = size_t{1} << 20;
  static constexpr size_t fewest_inner_frames = 256;
  static constexpr size_t outer_frames = 256;

  size_t inner_frames() const { return kept_ < budget ? most_inner_frames : fewest_inner_frames; }

  /// Once it can grow no more, its last `outer_frames` entries are a ring.
  PageVector<unwind::TraceEntry> trace_;
  uint64_t overwritten_ = 0;
  size_t kept_ = 0;
  Address inner_frames_end_ = 0;
};

}  // namespace unspool::report
