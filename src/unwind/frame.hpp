#pragma once

#include <array>

#include "arch/registers.hpp"
#include "dwarf/cfi_row.hpp"
#include "unwind/trace.hpp"

namespace unspool::unwind {

/// Where the value that a register has in some frame is to be found.
struct Location {
  enum class Kind : uint8_t {
    unknown,
    value,
    memory,
    /// Still in a register of the stopped thread.
    thread_register,
  };

  Kind kind = Kind::unknown;
  /// The value, the address, or the slot of the thread's register.
  uint64_t word = 0;
};

/// Locations by `dwarf::Row` slot. Values are read only when needed, since most never are.
class RegisterLocations {
 public:
  Location operator[](size_t slot) const { return {kinds_[slot], words_[slot]}; }

  void set(size_t slot, Location location) {
    kinds_[slot] = location.kind;
    words_[slot] = location.word;
  }

  void forget_all() { kinds_.fill(Location::Kind::unknown); }

 private:
  std::array<Location::Kind, dwarf::slot_count> kinds_{};
  /// Left unset for speed: a word means nothing while its kind is unknown.
  std::array<uint64_t, dwarf::slot_count> words_;
};

/// A walk's position: one frame, and what it takes to find the next. May be copied as bytes.
struct Frame {
  Frame() = default;
  /// Only pc and sp are known at first.
  Frame(const arch::Architecture& architecture, Address instruction, Address stack, bool is_exact)
      : pc(instruction), sp(stack), exact(is_exact), run_start(stack) {
    registers.set(architecture.pc, {Location::Kind::value, instruction});
    registers.set(architecture.sp, {Location::Kind::value, stack});
  }

  /// A thread that is stopped with these registers. Signal-safe.
  static Frame interrupted(const arch::Architecture& architecture, const arch::Registers& values) {
    Frame frame(architecture, values[architecture.pc], values[architecture.sp], true);
    for (size_t slot = 0; slot < architecture.register_count; ++slot) {
      frame.registers.set(slot, {Location::Kind::value, values[slot]});
    }
    return frame;
  }

  /// Becomes a caller's frame, of which only these three registers are known.
  void move_to(const arch::Architecture& architecture, Address return_address, Address stack,
               Address fp) {
    pc = return_address;
    sp = stack;
    exact = false;
    registers.forget_all();
    registers.set(architecture.fp, {Location::Kind::value, fp});
  }

  TraceEntry entry() const { return {pc, exact, guessed}; }

  Address pc = 0;
  Address sp = 0;
  /// As in `TraceEntry`. A walker sets `exact` for interrupted frames only.
  bool exact = false;
  bool guessed = false;
  /// After a guess from an AArch64 frame record, `sp` is only a lower bound.
  bool sp_is_estimate = false;
  /// Steps that did not move up the stack or read from it; see `Walker::max_irregular_steps`.
  uint16_t irregular_steps = 0;
  /// The first sp since the walk last moved downwards, to another stack.
  Address run_start = 0;
  RegisterLocations registers;
};

}  // namespace unspool::unwind
