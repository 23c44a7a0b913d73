#include "report/trace_keeper.hpp"

#include <algorithm>

namespace unspool::report {

bool TraceKeeper::add(const unwind::TraceEntry& entry) {
  if (trace_.size() < inner_frames() + outer_frames) return trace_.push_back(entry);
  trace_[inner_frames() + overwritten_++ % outer_frames] = entry;
  return true;
}

void TraceKeeper::finish(Thread& thread, Arena& arena) {
  thread.gap = {};
  if (overwritten_ != 0) {
    unwind::TraceEntry* ring = trace_.begin() + inner_frames();
    std::rotate(ring, ring + overwritten_ % outer_frames, trace_.end());
    thread.gap = {inner_frames(), overwritten_};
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
