#pragma once

#include <csignal>

#include "crash/relay/mask_notes.hpp"

// The signal mask that the program believes it has; relay/mask_notes.hpp says why that differs from
// the kernel's. Everything here is thread-safe and signal-safe.

namespace unspool::preload {

using crash::marker;
using crash::MaskLife;
using crash::SignalSet;
using crash::with_faults_hidden;

/// Says that the program has had a handler for the signal, and so may get over such a fault.
void note_handled(int signal);

/// The calling thread's mask as the program knows it, given the kernel's.
SignalSet program_mask(SignalSet kernel);

/// Chooses the kernel mask for one of the program's, and notes it for the calling thread. Signals
/// in `unhidden` stay blocked in earnest.
SignalSet kernel_mask(SignalSet wanted, SignalSet unhidden = 0,
                      MaskLife life = MaskLife::open_ended);

/// The program's mask at the moment when this signal came.
SignalSet interrupted_mask(int signal, const void* context);

/// Hides the faults that the calling thread has blocked.
void hide_blocked_faults();

/// Blocks the hidden signals in earnest, for code that goes past the wrappers. False if there are
/// none.
bool block_hidden_faults();

}  // namespace unspool::preload
