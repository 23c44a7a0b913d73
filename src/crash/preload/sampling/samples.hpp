#pragma once

#include "base/function_ref.hpp"
#include "sampling/interpreted_stack.hpp"

// Takes the samples that the timers ask for. Thread-safe and signal-safe.

namespace unspool::preload {

/// For the start of a process, and for the child of a `fork`, while it has one thread.
void prepare_samples();

/// Counts the interrupted stack, or else counts the samples as lost. Every signal must be blocked.
/// `thread` is null if the thread's storage has been overwritten.
void take_sample(const void* context, sampling::SampledThread* thread, uint64_t samples);

/// Runs `work` at a time when no thread is taking a sample.
void without_samples(FunctionRef<void()> work);

}  // namespace unspool::preload
