#include "report/trace_keeper.hpp"

#include <algorithm>

namespace unspool::report {

bool TraceKeeper::add(const unwind::TraceEntry& entry, const unwind::Frame& caller) {
  // The second, since a function such as memset may be the first to touch its caller's frame.
  if (trace_.size() < 2 && !caller.is_interrupted() && !caller.guessed &&
      (trace_.empty() || entry.address.is_return_address())) {
    inner_frames_end_ = caller.sp;
  }
  const bool has_room = overwritten_ == 0 && trace_.size() < inner_frames() + outer_frames;
  if (has_room && trace_.push_back(entry)) return true;
  if (trace_.size() < fewest_inner_frames + outer_frames) return false;
  trace_[trace_.size() - outer_frames + overwritten_++ % outer_frames] = entry;
  return true;
}

void TraceKeeper::finish(Thread& thread, Arena& arena) {
  thread.gap = {};
  thread.inner_frames_end = std::exchange(inner_frames_end_, 0);
  if (overwritten_ != 0) {
    unwind::TraceEntry* ring = trace_.end() - outer_frames;
    std::rotate(ring, ring + overwritten_ % outer_frames, trace_.end());
    thread.gap = {trace_.size() - outer_frames, overwritten_};
  }
  thread.trace = arena.copy(trace_.span()).value_or({});
  if (thread.trace.size() != trace_.size()) {
    thread.problem = out_of_memory.message;
    thread.gap = {};
  }
  kept_ += thread.trace.size();
  trace_.clear();
  overwritten_ = 0;
}

}  // namespace unspool::report
