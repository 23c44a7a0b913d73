#pragma once

#include <csignal>

// `timeout`, `npm` and their like pass the death of a child on, by sending themselves its signal.
// That is no second crash. Everything here is thread-safe and signal-safe.

namespace unspool::preload {

/// Takes a status as `wait` gives it, or -1, and returns it.
int note_status(int status);

bool has_child_died_of(int signal);

/// The program has restored the signal's default action.
void note_reset(int signal);

/// The program is about to send itself the signal, and is not in a handler for a crash.
void note_raise(int signal);

bool is_passed_on(const siginfo_t& info, const void* context);

}  // namespace unspool::preload
