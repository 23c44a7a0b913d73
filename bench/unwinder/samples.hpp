#pragma once

#include <unspool/unwinder.h>

#include <span>

constexpr size_t max_depth = 512;

/// What perf would record of one moment, and what a capture has found then.
struct Sample {
  unspool_registers registers;
  std::span<const char> stack;
  std::span<const uintptr_t> captured;
};

/// Unwinds samples of this process with both libraries, and prints the rest of a table's row.
/// False if our frames are not those that were captured.
bool run_contest(std::span<const Sample> samples);
