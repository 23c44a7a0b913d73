#pragma once

#include "sampling/frame_packer.hpp"
#include "sampling/interpreted_stack.hpp"
#include "sampling/jit_tables.hpp"

namespace unspool::sampling {

/// Walks the stack that a signal has interrupted, and counts it in a store. It is large (150 KiB),
/// and touches only as much as the stacks need. Signal-safe; for one thread at a time.
class Recorder {
 public:
  /// A walk ends after this many frames.
  static constexpr size_t max_frames = 16384;
  /// Of a deeper stack the middle is left out.
  static constexpr size_t frames_at_each_end = 1024;
  /// The stack that `record` may need.
  static constexpr size_t stack_size = size_t{64} << 10;

  /// Both are borrowed.
  Recorder(Store& store, const SampledProcess& process)
      : store_(store), packer_(store, process), interpreted_(store) {}

  /// `context` is the `ucontext_t` of the calling thread's handler.
  void record(const void* context, SampledThread& thread, uint64_t samples);

 private:
  /// Each fills `frames_`, innermost first.
  unwind::StopReason walk(const void* context, SampledThread& thread, uint64_t samples);
  unwind::StopReason walk_fast(const void* context);
  unwind::StopReason walk_slowly(const void* context, bool needs_jit_tables);

  PackedFrame pack(const unwind::TraceEntry& entry);

  Store& store_;
  FramePacker packer_;
  InterpretedStack interpreted_;
  std::optional<JitTables> jit_tables_;
  size_t depth_ = 0;
  PackedFrame frames_[max_frames];
};

}  // namespace unspool::sampling
