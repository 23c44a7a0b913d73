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
    /// For the vector length: somewhere in the `ucontext_t` at this address.
    signal_context,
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

/// Bounds a walk that corrupt data sends in circles, by its detours: the steps that do not both
/// move up the stack and read from it. Each signal frame is one.
class Detours {
 public:
  static constexpr uint16_t max_count = 4096;

  Detours() = default;
  explicit Detours(Address first_sp) : run_start_(first_sp) {}

  /// Counts one from a frame of this kind with `sp` to one with `next_sp`; false if the walk must
  /// end.
  [[nodiscard]] bool take(AddressKind kind, Address sp, Address next_sp) {
    // A leaf may have no frame, and a signal or a switch of stacks may lead anywhere new.
    const bool revisits =
        next_sp >= run_start_ && (kind == AddressKind::interrupted ? next_sp < sp : next_sp <= sp);
    if (revisits || count_ == max_count) return false;
    ++count_;
    if (next_sp < sp) run_start_ = next_sp;
    return true;
  }

 private:
  /// The first sp since the walk last moved downwards, to another stack.
  Address run_start_ = 0;
  uint16_t count_ = 0;
};

/// A walk's position: one frame, and what it takes to find the next. May be copied as bytes.
struct Frame {
  Frame() = default;
  /// Only pc and sp are known at first.
  Frame(const arch::Architecture& architecture, FrameAddress code, Address stack)
      : pc(code.value), sp(stack), pc_kind(code.kind), detours(stack) {
    registers.set(architecture.pc, {Location::Kind::value, code.value});
    registers.set(architecture.sp, {Location::Kind::value, stack});
  }

  /// A thread that is stopped with these registers. Signal-safe.
  static Frame interrupted(const arch::Architecture& architecture, const arch::Registers& values) {
    Frame frame(architecture, FrameAddress::interrupted_at(values[architecture.pc]),
                values[architecture.sp]);
    for (size_t slot = 0; slot < architecture.register_count; ++slot) {
      frame.registers.set(slot, {Location::Kind::value, values[slot]});
    }
    frame.set_vector_granules(values[arch::vector_granules]);
    return frame;
  }

  /// Becomes a frame of which only these three registers are known.
  void move_to(const arch::Architecture& architecture, FrameAddress code, Address stack,
               Address fp) {
    pc = code.value;
    pc_kind = code.kind;
    sp = stack;
    sp_is_estimate = false;
    registers.forget_all();
    registers.set(architecture.fp, {Location::Kind::value, fp});
  }

  /// Takes the general registers to be those in a `ucontext_t`, and forgets the others.
  void locate_in_context(const arch::Architecture& architecture, Address context) {
    registers.forget_all();
    for (size_t slot = 0; slot < architecture.register_count; ++slot) {
      registers.set(slot, {Location::Kind::memory, context + architecture.context_offsets[slot]});
    }
    if (architecture.elf_machine == EM_AARCH64)
      registers.set(dwarf::vector_granules_slot, {Location::Kind::signal_context, context});
  }

  /// See arch/aarch64/vector_length.hpp. 0 leaves it unknown.
  void set_vector_granules(uint64_t granules) {
    if (granules != 0)
      registers.set(dwarf::vector_granules_slot, {Location::Kind::value, granules});
  }

  FrameAddress address() const { return {pc, pc_kind}; }
  bool is_interrupted() const { return pc_kind == AddressKind::interrupted; }

  Address pc = 0;
  Address sp = 0;
  /// Never `uncalled`, which shows only once the frame has been stepped.
  AddressKind pc_kind = AddressKind::return_address;
  /// As in `TraceEntry`.
  bool guessed = false;
  /// After a guess from an AArch64 frame record, `sp` is only a lower bound.
  bool sp_is_estimate = false;
  Detours detours;
  RegisterLocations registers;
};

}  // namespace unspool::unwind
