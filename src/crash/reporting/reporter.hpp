#pragma once

#include <csignal>

#include "crash/settings.hpp"

namespace unspool::crash {

/// How long the other threads stay stopped after the report of a crash. Being stopped cuts their
/// sleeps short, and one of them could otherwise exit first, with another status.
inline constexpr Milliseconds hold_until_death = 2000;
inline constexpr Milliseconds hold_for_handler = 250;

/// What a report is about: a crash, or a request to print the threads.
struct Incident {
  /// Null when the threads are only to be dumped.
  const siginfo_t* crash;
  /// The calling thread's `ucontext_t`.
  const void* context;
  /// Whether the process dies straight after the report.
  bool is_final;
  /// Set if the program's handler for the crash has itself faulted.
  const siginfo_t* handler_fault = nullptr;
  const void* handler_context = nullptr;
};

/// Stops the other threads, saves a crash if the settings say so, and prints the report,
/// all before the deadline. Signal-safe, and needs little stack. For one thread at a time,
/// which must be in a `HandlerScope`.
void write_report(const Settings& settings, const Incident& incident);

}  // namespace unspool::crash
