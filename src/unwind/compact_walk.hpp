#pragma once

#include "unwind/local_tables.hpp"

namespace unspool::unwind {

/// The front of the walker for this process: steps through ordinary frames by their cached compact
/// rules, or takes them from the thread's memo, and stops at any other frame. Signal-safe.
struct CompactWalk {
  /// Stores callers' addresses. Returns nothing if it has reached a frame for the walker. Once the
  /// memo has finished a walk, only `out` means anything.
  StepResult run(bool may_use_memo);

  /// The frame whose address was stored last.
  Address pc;
  Address sp;
  Address fp;
  bool exact;

  Address* out;
  Address* out_end;
  LocalProcess& process;
};

}  // namespace unspool::unwind
