#pragma once

#include <algorithm>
#include <array>

#include "crash/signals.hpp"

// Keeps apart the signal mask that the program has set and the one that the kernel has.
//
// The kernel kills a thread that faults while it blocks the fault's signal, and runs no handler. A
// newer `abort` does the same. So those signals are only pretended to be blocked: they are
// *hidden*. The program reads back the mask that it set, and the relay does with a hidden signal
// what the kernel would have.
//
// `siglongjmp`, `swapcontext` and the end of a handler change the mask without telling us. So each
// thread notes what its latest kernel masks stand for, and a mask that hides anything also blocks a
// marker signal, which sets it apart from the same mask hiding nothing. Everything here is
// thread-safe and signal-safe.

namespace unspool::crash {

/// The marker signal, which the kernel never raises.
inline constexpr SignalSet marker = set_of(SIGSTKFLT);
/// Sets a handler's mask apart where the marker cannot. Blocking it delays `pthread_cancel`, so it
/// is not for longer. The C library leaves it out of any mask that it sets.
inline constexpr SignalSet second_marker = set_of(32);
/// The signals in which the two masks may differ.
inline SignalSet pretended() { return needed_set() | marker; }

/// The usual kernel mask for one of the program's.
inline SignalSet with_faults_hidden(SignalSet wanted) {
  return (wanted & needed_set()) == 0 ? wanted : (wanted & ~needed_set()) | marker;
}

/// For how long a mask is set: until further notice, or while one handler runs.
enum class MaskLife : uint8_t { open_ended, one_handler };

/// What the latest masks that one thread has given the kernel stand for. Zero bytes are no notes.
/// `handled` is always the signals for which the program has had a handler, and so may get over.
class MaskNotes {
 public:
  bool empty() const { return notes_.front() == 0; }

  /// Notes that the kernel's mask `kernel` stands for the program's `wanted`.
  void add(SignalSet kernel, SignalSet wanted) {
    if ((kernel & marker) == 0) return;
    size_t index = index_of(kernel);
    const bool has_meant_less =
        index != notes_.size() &&
        ((notes_[index] & in_doubt) != 0 || (wanted & ~notes_[index] & needed_set()) != 0);
    for (index = std::min(index, notes_.size() - 1); index != 0; --index) {
      *static_cast<volatile uint64_t*>(&notes_[index]) = notes_[index - 1];
    }
    notes_.front() = key_of(kernel) | (wanted & pretended()) | (has_meant_less ? in_doubt : 0);
  }

  /// The mask as the program knows it, given the kernel's.
  SignalSet program_mask(SignalSet kernel, SignalSet handled) const {
    const size_t index = index_of(kernel);
    if (index == notes_.size()) return kernel;
    return (kernel & ~(marker | second_marker)) | blocked_by(notes_[index], handled);
  }

  /// Chooses the kernel mask for one of the program's, and notes it. Signals in `unhidden` stay
  /// blocked in earnest.
  SignalSet choose_kernel_mask(SignalSet wanted, SignalSet unhidden, MaskLife life,
                               SignalSet handled) {
    // If a kernel mask has stood for less, the program may jump back to that meaning unseen. We
    // would then kill it for a fault that it handles.
    const auto at_risk = [&](SignalSet kernel) {
      const size_t index = index_of(kernel);
      return index == notes_.size()
                 ? 0
                 : wanted & ~kernel & needed_set() & handled & ~blocked_by(notes_[index], handled);
    };
    SignalSet kernel = with_faults_hidden(wanted & ~unhidden) | (wanted & unhidden);
    if (life == MaskLife::one_handler && at_risk(kernel) != 0) kernel |= second_marker;
    kernel |= at_risk(kernel);
    add(kernel, wanted);
    return kernel;
  }

 private:
  /// In a note: its kernel mask has stood for less before, and the program may have jumped back.
  static constexpr uint64_t in_doubt = set_of(SIGKILL);

  static uint64_t key_of(SignalSet kernel) {
    // The kernel, the C library or an emulator drops these from a mask.
    constexpr SignalSet dropped =
        set_of(SIGKILL) | set_of(SIGSTOP) | set_of(33) | set_of(34) | set_of(63) | set_of(64);
    const uint64_t mixed = (kernel & ~dropped) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) & ~(pretended() | in_doubt);
  }

  /// The pretended signals that a note says are blocked. In doubt, a handler of the program's runs.
  static SignalSet blocked_by(uint64_t note, SignalSet handled) {
    return note & pretended() & ~((note & in_doubt) != 0 ? handled & needed_set() : 0);
  }

  /// The index of this mask's note; the number of notes if it has none.
  size_t index_of(SignalSet kernel) const {
    const auto key_in = [](uint64_t note) { return note & ~(pretended() | in_doubt); };
    return static_cast<size_t>(std::ranges::find(notes_, key_of(kernel), key_in) - notes_.begin());
  }

  /// Newest first. A note is one word, so that a signal never finds half of one. It has the
  /// program's choice for the pretended signals, and in its other bits the key of the kernel's
  /// mask.
  std::array<uint64_t, 8> notes_;
};

}  // namespace unspool::crash
