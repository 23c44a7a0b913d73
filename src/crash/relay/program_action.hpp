#pragma once

#include <csignal>

#include "crash/signals.hpp"

// The relay stands between the kernel and the program's signal handlers. This folder has what it
// decides, as plain functions of what it has seen; preload/ does the seeing and the acting.
// Everything here is thread-safe and signal-safe.

namespace unspool::crash {

/// What the program has asked `sigaction` for.
struct ProgramAction {
  /// May be SIG_DFL or SIG_IGN.
  Handler handler;
  SignalSet mask;
  unsigned flags;

  bool operator==(const ProgramAction&) const = default;

  bool has_handler() const { return Action{handler}.has_handler(); }
  bool is_ignored() const { return handler != nullptr && !has_handler(); }

  /// What is blocked during the handler, besides what was before.
  SignalSet blocks(int signal) const {
    return mask | ((flags & SA_NODEFER) != 0 ? 0 : set_of(signal));
  }

  /// Whether the kernel may deliver the signal on another stack than the program has asked for.
  /// SIGSEGV always comes on the alternate stack, in case it is an overflow.
  bool may_be_misplaced(int signal) const { return (flags & SA_ONSTACK) != 0 || signal == SIGSEGV; }
};

/// What becomes of a fatal signal.
enum class SignalFate : uint8_t { run_handler, ignore, stay_pending, die };

/// A fatal signal that has come, with what decides its `SignalFate`.
struct FatalSignal {
  int number;
  /// Whether it comes from `kill` or its like, and not from a fault.
  bool was_sent;
  /// The mask that the program believes it has had.
  SignalSet program_mask;
};

/// What the kernel would have done, had we not unblocked the signals of faults.
inline SignalFate fate_of(const FatalSignal& signal, const ProgramAction& action) {
  const bool is_blocked = (signal.program_mask & needed_set() & set_of(signal.number)) != 0;
  if (!signal.was_sent)
    return action.has_handler() && !is_blocked ? SignalFate::run_handler : SignalFate::die;
  if (is_blocked) return SignalFate::stay_pending;
  if (action.has_handler()) return SignalFate::run_handler;
  return action.is_ignored() ? SignalFate::ignore : SignalFate::die;
}

}  // namespace unspool::crash
