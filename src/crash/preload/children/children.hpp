#pragma once

#include <csignal>

// Tells a crash from a child's death that is only passed on. `timeout`, `npm` and their like pass
// the death of a child on, by sending themselves its signal. That is no second crash. Everything
// here is thread-safe and signal-safe.

namespace unspool::preload {

/// Notes whether a child has died of a fatal signal. Takes a status as `wait` gives it, or -1, and
/// returns it.
int note_status(int status);

bool has_child_died_of(int signal);

/// Notes that the program has restored the signal's default action.
void note_reset(int signal);

/// Notes that the program is about to send itself the signal, and is not in a handler for a crash.
void note_raise(int signal);

/// Whether this signal only passes a child's death on, and so needs no report.
bool is_passed_on(const siginfo_t& info, const void* context);

}  // namespace unspool::preload
