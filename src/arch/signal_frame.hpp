#pragma once

#include <csignal>
#include <cstddef>

#include "base/address.hpp"

// What the kernel puts on a stack when it calls a signal handler, and the entry points through
// which that can be moved to another stack. Everything here is thread-safe and signal-safe, and
// uses no thread-local storage.

namespace unspool::arch {

/// How much below sp a function may use without moving sp.
#if defined(__x86_64__)
inline constexpr uint64_t red_zone_size = 128;
#else
inline constexpr uint64_t red_zone_size = 0;
#endif

Address interrupted_sp(const void* context);

/// Whether the register that holds a system call's result says EINTR.
bool has_interrupted_call(const void* context);

/// Has that call made again as the handler returns. Its result has replaced one of these.
void repeat_call(const void* context, int64_t number, uint64_t first_argument);

/// What a signal entry was called with, as it has saved it on the stack.
struct SignalArrival {
  int signal;
  siginfo_t* info;
  void* context;
  /// Which of the entries it is.
  size_t entry;
  Address frame_pointer;
  Address return_address;
};

/// The signal entries are handlers that differ only in their number. Each calls two functions that
/// the library defines:
///   int64_t unspool_place_signal(SignalArrival&), which returns how far it has moved the frame;
///   Handler unspool_start_handler(SignalArrival&), on the stack where the frame is then.
/// It then jumps to that handler, with the arrival's first four members, and leaves no frame.
inline constexpr size_t signal_entry_count = 256;
inline constexpr size_t signal_entry_size = 16;
[[gnu::visibility("hidden")]] void first_signal_entry() asm("unspool_arch_signal_entries");

/// False if the entry was called by another handler, and not by the kernel.
bool is_from_kernel(const SignalArrival& arrival);

/// Where the frame that lies from `arrival` up to `end` would start, were it to end below `top`.
Address moved_frame_start(const SignalArrival& arrival, Address end, Address top);

/// Copies that frame to `start`, and points its pointers at the copy. It returns false if the copy
/// faults and the handler for that calls `abandon_frame_copy`.
bool copy_signal_frame(const SignalArrival& arrival, Address end, Address start);

/// If `context` has interrupted such a copy, makes it fail and returns true.
bool abandon_frame_copy(void* context);

/// Turns the processor's alignment checks off while it lives. A program may have asked for a fault
/// at each misaligned access, which handlers inherit.
class AlignmentChecksOff {
 public:
#if defined(__x86_64__)
  AlignmentChecksOff() {
    if ((flags_ & check_bit) != 0) __builtin_ia32_writeeflags_u64(flags_ & ~check_bit);
  }
  ~AlignmentChecksOff() {
    if ((flags_ & check_bit) != 0) __builtin_ia32_writeeflags_u64(flags_);
  }

 private:
  static constexpr uint64_t check_bit = 1 << 18;
  uint64_t flags_ = __builtin_ia32_readeflags_u64();
#endif
};

}  // namespace unspool::arch
