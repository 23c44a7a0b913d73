#pragma once

#include "arch/architecture.hpp"
#include "base/concurrent_map.hpp"
#include "resolve/resolver.hpp"
#include "resolve/tail_calls.hpp"
#include "symbolize/variables/variables.hpp"

namespace unspool::resolve {

/// Finds out what a caller's DWARF says that it has passed to a frame's function. Signal-safe; for
/// one thread at a time.
class PassedArguments {
 public:
  /// Expressions for the caller's frame.
  struct Passing {
    Result<Bytes> value = dwarf::optimized_out;
    /// For a call through a pointer: `value` counts only if this gives the function's address.
    std::optional<Bytes> pointer;
  };

  PassedArguments(TailCalls& tail_calls, const arch::Architecture* architecture)
      : tail_calls_(tail_calls), architecture_(architecture) {}

  /// Both frames have their functions, with DWARF. `is_tail_call` says which kind the caller made.
  Passing find(const ResolvedFrame& caller, bool is_tail_call, const ResolvedFrame& callee,
               dwarf::ArgumentKey argument);

 private:
  Passing search(const ResolvedFrame& caller, bool is_tail_call, const ResolvedFrame& callee,
                 dwarf::ArgumentKey argument);
  bool names_start_of(const ResolvedFrame& callee, const ResolvedFrame& caller,
                      const symbolize::CallSite& site) const;
  bool may_come_back(const ResolvedFrame& callee);

  TailCalls& tail_calls_;
  const arch::Architecture* architecture_;
  ScopedArena arena_;
  /// By a hash of the question.
  ConcurrentMap<Passing, 6> known_;
  ConcurrentMap<bool> comes_back_;
};

}  // namespace unspool::resolve
