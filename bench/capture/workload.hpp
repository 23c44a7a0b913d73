#pragma once

#include <random>
#include <vector>

#include "chain.hpp"
#include "timing.hpp"
#include "tracers.hpp"

/// A sequence of stacks, too long for a branch predictor to learn.
class Workload {
 public:
  /// The innermost `changing` links of each stack are drawn anew; the others stay.
  Workload(const LinkSet& set, size_t depth, size_t changing, size_t stacks, Link last)
      : stride_(depth + 1) {
    std::mt19937 random(static_cast<unsigned>(depth));
    std::vector<Link> stack(stride_, last);
    for (size_t made = 0; made < stacks; ++made) {
      for (size_t index = made == 0 ? 0 : depth - changing; index < depth; ++index) {
        stack[index] = set.links[random() % set.count];
      }
      links_.insert(links_.end(), stack.begin(), stack.end());
    }
  }

  size_t stacks() const { return links_.size() / stride_; }
  const Link* stack(size_t index) const { return &links_[index * stride_]; }

  [[gnu::always_inline]] void run() const {
    for (size_t start = 0; start < links_.size(); start += stride_)
      links_[start].call(&links_[start + 1]);
  }

 private:
  size_t stride_;
  std::vector<Link> links_;
};

inline constexpr int max_frames = 1100;
inline constinit thread_local Tracer current_tracer = trace_nothing;
inline constinit thread_local int last_count = 0;
inline constinit thread_local void* last_trace[max_frames]{};

[[gnu::noinline]] inline void take_trace(const Link* /*rest*/) {
  last_count = current_tracer(last_trace, max_frames);
}
