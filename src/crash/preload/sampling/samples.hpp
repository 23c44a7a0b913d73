#pragma once

#include "base/function_ref.hpp"
#include "sampling/interpreted_stack.hpp"

// Takes the samples that the timers ask for. Thread-safe and signal-safe.

namespace unspool::preload {

/// What is kept for each thread.
struct SampleAccount {
  sampling::SampledThread thread;
  /// The samples that wait for the next stack. They count as lost meanwhile.
  uint64_t owed = 0;
  /// Nanoseconds of ours that its timer has yet to count.
  uint64_t own_time = 0;
};

/// For the start of a process, and for the child of a `fork`, while it has one thread.
void prepare_samples();

/// Counts the interrupted stack for so many periods, of this length. Every signal must be blocked.
void take_sample(const void* context, SampleAccount& account, uint64_t samples, uint64_t period);

/// Runs `work` at a time when no thread is taking a sample.
void without_samples(FunctionRef<void()> work);

}  // namespace unspool::preload
