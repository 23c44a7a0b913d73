#pragma once

#include <utility>

#include "arch/signal_frame.hpp"
#include "base/address.hpp"

// Which stack a handler should run on, and whether it has room there. Signal-safe.

namespace unspool::crash {

/// Where the stacks were when a signal came.
struct SignalStacks {
  Address interrupted_sp;
  /// Where the kernel has put the signal's frame.
  Address frame;
  /// The alternate stack that the kernel knows of, which may be ours.
  AddressRange alternate;

  bool has_switched() const {
    return alternate.contains(frame) && !alternate.contains(interrupted_sp - 1);
  }

  /// Where the frame would have ended had the kernel not switched stacks.
  Address top_on_interrupted_stack() const { return interrupted_sp - arch::red_zone_size; }

  /// The same had it switched to the program's own alternate stack, which may be empty. 0 if the
  /// frame does not fit there.
  Address top_on_own_alternate(AddressRange own) const {
    if (own.empty()) return top_on_interrupted_stack();
    constexpr uint64_t relay_need = 2048;
    const Address top = own.contains(interrupted_sp - 1) ? top_on_interrupted_stack() : own.end;
    return top > own.start + relay_need + (alternate.end - frame) ? top : 0;
  }
};

/// How near the alternate stack is to overflowing, under a handler that faults again and again.
enum class HandlerRoom : uint8_t {
  has_room,
  /// There is no room for another such fault inside the handler for this one.
  is_tight,
  /// That, and one is to be expected.
  is_last,
  has_overflowed,
  has_overflowed_unexpectedly,
};

/// Follows one thread's faults inside handlers for faults. Zero bytes are a thread that has had
/// none.
class NestedFaults {
 public:
  /// Notes a fault at `address` that is about to be delivered.
  HandlerRoom note(const SignalStacks& stacks, Address address) {
    constexpr uint64_t room_to_report = 4096;
    const auto& [sp, here, stack] = stacks;
    const Address outer = std::exchange(latest_frame_, here);
    const bool is_own_frame = address < stack.start && address + room_to_report > sp;
    const bool is_nested = stack.contains(here) && here < sp;
    if (nesting_ != HandlerRoom::has_room && !is_nested && sp < outer) {
      // Once sp has left the stack, the kernel starts again at its top, and so on for ever.
      const bool has_run_off = is_own_frame && sp + stack.size() > stack.start;
      if (nesting_ == HandlerRoom::is_tight && has_run_off)
        return HandlerRoom::has_overflowed_unexpectedly;
      if (nesting_ == HandlerRoom::is_last && (has_run_off || sp + room_to_report > stack.start))
        return HandlerRoom::has_overflowed;
    }
    const uint64_t step = outer - here;
    const bool is_tight = stack.contains(sp) && stack.contains(outer) && outer > here &&
                          here - stack.start < step + room_to_report;
    if (!is_tight) return nesting_ = HandlerRoom::has_room;
    // One probe from a large handler says nothing of what is to come.
    const bool is_first_step = stack.end - outer < step;
    return nesting_ = is_first_step ? HandlerRoom::is_tight : HandlerRoom::is_last;
  }

  /// Notes that a handler has returned.
  void note_return() { nesting_ = HandlerRoom::has_room; }

 private:
  Address latest_frame_;
  HandlerRoom nesting_;
};

}  // namespace unspool::crash
