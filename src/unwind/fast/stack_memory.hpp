#pragma once

#include <algorithm>

#include "arch/registers.hpp"
#include "base/system.hpp"
#include "process/local/local_memory.hpp"
#include "unwind/fast/facts.hpp"

// Which pages of a stack a walk may read without a probe (a system call that asks whether a page
// can be read). Lock-free, thread-safe and signal-safe.
//
// The thread's own stack stays mapped, and a registered one is promised to. Of any other, such as a
// fiber's, only the page that the thread runs on is certain. A step from there to a higher page is
// trusted if earlier walks have gone that way, and its call site has had a frame of that very size.
// Such steps cannot leave an intact stack, even if it has replaced a larger one, while a damaged
// frame pointer gives a size that has not been seen. Every other step is probed.

namespace unspool::unwind {

/// A step from a frame to the slot that holds its return address.
struct StackStep {
  /// What the slot's address is counted from. In a signal's frame it holds no return address.
  enum class Base : uint8_t { stack_pointer, other_register, signal_frame };

  Address pc;
  Address sp;
  Address slot;
  Base base;
};

/// This process's memory for the length of one walk, with the part of the stack that the walk has
/// come to trust. May be copied as bytes.
class StackMemory final : public process::LocalMemory {
 public:
  /// A step may read this much below the slot of the return address, and below sp.
  static constexpr uint64_t margin = 56;

  /// How much a walk takes for granted, besides the thread's own stack.
  enum class Trust : uint8_t {
    /// Nothing, as in a crash.
    none,
    /// Registered stacks. Any other may have been freed, like that of a saved context.
    registered,
    /// Also what earlier walks have seen, since the frames lead here from the running code.
    running,
  };

  StackMemory() = default;
  explicit StackMemory(Trust trust) : trust_(trust) {}

  Trust trust() const { return trust_; }

  /// Starts at a caller of the running code.
  void start_at_caller(Address sp) {
    trust_ = Trust::running;
    if (!is_at(sp)) [[unlikely]]
      enter_running(sp);
  }

  /// Starts at a frame that may be long gone, if it is on the thread's stack or a registered one.
  bool start_on_known_stack(Address sp) {
    trust_ = Trust::registered;
    return is_at(sp) || enter_known_stack(sp);
  }

  /// `reach_slot` for the registers that a walk takes from the frame of a signal's trampoline.
  bool reach_signal_context(Address pc, Address sp) {
    const Address end = sp + arch::host.signal_context_offset +
                        std::max(general_registers_end, arch::fault_mark_end);
    return reach_slot({pc, sp, end - word, StackStep::Base::signal_frame}) && sp >= stack().start;
  }

  /// Takes the caller's word that a `ucontext_t` can be read for as long as the walk lasts.
  void use_context(Address context) { trust_range({context, context + general_registers_end}); }

  /// Goes on at the frame that a signal has interrupted, whose `ucontext_t` is given.
  void pass_signal(Address context, Address sp);

  /// Makes `stack()` hold the margin below `sp`; false if that cannot be read.
  [[nodiscard]] bool move_to(Address sp) { return is_at(sp) || move_elsewhere(sp); }

  /// Extends `stack()` to the step's slot and the margin below it, if the step can be trusted.
  /// Otherwise it returns false, and reading the slot takes a probe.
  bool reach_slot(const StackStep& step) {
    return (step.slot >= step.sp && stack().contains(step.slot - margin, margin + word)) ||
           reach_higher(step);
  }

  /// Reads a slot that `reach_slot` has refused: with a probe, unless its stack is registered.
  bool read_distant_slot(Address slot, uint64_t& value);

  /// How far regular steps are trusted from the top of `stack()`, which it may extend. Those are
  /// the steps from sp, by no more than a page, that keep sp aligned for a call.
  Address regular_end();

  /// Goes on from a slot to which trusted steps have led.
  void arrive_at(Address slot) {
    if (slot + word > stack().end)
      set_stack({stack().start, align_up(slot + word, sys::min_page_size)});
  }

  /// Notes that the stack ends with the frame at `sp`, though an earlier one there may not have.
  void note_end(Address sp) const {
    if (trust_ == Trust::running && !is_on_own_stack()) note_top(sp);
  }

  bool is_on_own_stack() const { return stack().end == process::known_thread_stack().end; }

  /// Whether steps that were trusted once, from `sp` of a running frame up to `slot`, still are.
  static bool still_trusts(Address sp, Address slot);

  /// `note_end` for a walk from the running code that is not on the thread's own stack.
  static void note_top(Address sp);

  /// `unwind::is_return_address`, which here reads the code only once.
  bool is_return_address(Address pc) {
    return Fact::return_address(pc).is_known() || is_new_return_address(pc);
  }

 private:
  static constexpr uint64_t word = sizeof(Address);
  /// In a `ucontext_t`.
  static constexpr uint64_t general_registers_end =
      arch::host.context_offsets[arch::host.pc] + word;

  bool is_at(Address sp) const { return sp - margin >= stack().start && sp <= stack().end; }
  bool enter_known_stack(Address sp);
  void enter_running(Address sp);
  bool move_elsewhere(Address sp);
  bool reach_higher(const StackStep& step);
  bool is_sound(const StackStep& step, AddressRange added);
  bool is_new_return_address(Address pc);

  Trust trust_ = Trust::none;
  /// Whether `stack()` is part of a registered one, beyond which nothing is trusted.
  bool is_registered_ = false;
};

}  // namespace unspool::unwind
