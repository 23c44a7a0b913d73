#pragma once

#include <cstdint>

namespace unspool {

/// What the engine has done on one thread. Tests assert on these, so that a lost fast path shows
/// without any timing. They wrap around, and one that a signal interrupts may lose the handler's.
struct Counts {
  /// Frames that were stepped by a cached rule.
  uint32_t rule_hits;
  /// Searches of the unwind tables.
  uint32_t rule_misses;
  /// Frames that were taken from the memo.
  uint32_t memo_hits;
  /// Comparisons of one library's build ID.
  uint32_t module_checks;
  /// Guesses that were worked out, not recalled.
  uint32_t guesses;
  /// Each is also a system call.
  uint32_t probes;
  uint32_t system_calls;
};

/// Signal-safe.
extern constinit thread_local Counts counts
    [[gnu::tls_model("initial-exec"), gnu::visibility("hidden")]];

}  // namespace unspool
