#pragma once

#include <csignal>

#include "crash/signals.hpp"

// The kernel kills a thread that faults while it blocks the fault's signal, and runs no handler. So
// those signals are only pretended to be blocked: they are *hidden*. The program reads back the
// mask that it set, and the relay does with a hidden signal what the kernel would have.
//
// `siglongjmp`, `swapcontext` and the end of a handler change the mask without telling us. So each
// thread notes what its latest kernel masks stand for, and a mask that hides anything also blocks a
// marker signal, which sets it apart from the same mask hiding nothing. Everything here is
// thread-safe and signal-safe.

namespace unspool::preload {

using crash::SignalSet;

/// The kernel never raises it.
inline constexpr SignalSet marker = crash::set_of(SIGSTKFLT);

/// Says that the program has had a handler for the signal, and so may get over such a fault.
void note_handled(int signal);

/// The calling thread's mask as the program knows it, given the kernel's.
SignalSet program_mask(SignalSet kernel);

/// The usual kernel mask for one of the program's. It is not noted.
constexpr SignalSet with_faults_hidden(SignalSet wanted) {
  return (wanted & crash::fault_set) == 0 ? wanted : (wanted & ~crash::fault_set) | marker;
}

enum class MaskLife : uint8_t { open_ended, one_handler };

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
