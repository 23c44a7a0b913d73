#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/function_ref.hpp"

namespace unspool::arch {

/// How many general registers an architecture may have. They go by their DWARF numbers, and the
/// program counter comes last.
inline constexpr size_t max_registers = 33;

/// How a function makes room on the stack.
struct ReservedStack {
  /// The sum of its fixed steps of a page or more.
  uint64_t fixed_size = 0;
  /// Whether it also sets sp to a computed value, as for `alloca`.
  bool is_variable = false;
};

/// A jump or branch, other than to an address in a register.
struct Jump {
  enum class Kind : uint8_t {
    direct,
    /// To the address that is stored at `target`.
    through_slot,
    /// To one that is stored at a computed place.
    through_table,
  };

  Kind kind;
  AddressRange instruction;
  Address target = 0;
};

/// A pointer that no memory can have.
struct WildPointer {
  Address value = 0;
  /// The name of its register; empty if it was computed, or loaded on the way.
  std::string_view holder;
};

/// The facts about a processor and its Linux ABI that a walk needs. Every host has all of them.
struct Architecture {
  std::string_view name;
  uint16_t elf_machine;

  uint8_t register_count;
  uint8_t sp;
  uint8_t fp;
  uint8_t pc;
  /// The column that holds the return address: `pc` itself where a call pushes it.
  uint8_t return_address;
  /// A bit for each slot of a `dwarf::Row` that means something here.
  uint64_t tracked_slots;
  std::array<std::string_view, max_registers> register_names;

  /// The DWARF number of the first vector register, and how many have one.
  uint8_t first_vector;
  uint8_t vector_count;
  /// A bit for each general register, and for each vector's low half, that a call leaves as it was.
  uint64_t preserved_registers;
  uint32_t preserved_vectors;
  /// How much below sp a function may use.
  uint8_t red_zone;

  /// The instruction for a system call, and where that has its number and arguments. The result is
  /// in register 0.
  Bytes system_call_code;
  uint8_t call_number_register;
  std::array<uint8_t, 6> call_argument_registers;

  /// The low bits that are zero in the address of every instruction.
  uint8_t instruction_alignment_bits;
  /// Clears a return address's signature, when the process's own mask is not known.
  uint64_t default_code_mask;

  /// The byte offset of each register in a `ucontext_t`.
  std::array<uint16_t, max_registers> context_offsets;
  /// The index of each register in `user_regs_struct`, as ptrace and core files have it.
  std::array<uint8_t, max_registers> status_indexes;
  uint16_t status_size;
  /// The byte offset of the first vector in the floating-point registers, as those two have them.
  uint16_t vectors_offset;

  /// What a signal handler returns to: one instruction that loads the number of rt_sigreturn,
  /// `sigreturn_call_offset` bytes long, and the system call.
  Bytes sigreturn_code;
  uint8_t sigreturn_call_offset;
  /// From the stack pointer in that code to the `ucontext_t`.
  uint16_t signal_context_offset;
  /// And to the `siginfo_t`.
  uint16_t signal_info_offset;
  /// A word that every such context has at this offset; 0 if there is none to know it by.
  uint64_t signal_context_mark = 0;
  uint16_t signal_context_mark_offset = 0;

  /// Whether these eight bytes of code, as a little-endian word, could end with a call.
  bool (*ends_with_call)(uint64_t code);
  /// Where that call leads, if it is a direct one and the bytes end at `end`; else 0.
  Address (*called_address)(uint64_t code, Address end);
  /// What this code, from the start of a function on, reserves.
  ReservedStack (*reserved_stack)(Bytes code);
  /// Whether this code goes on to other code for good and makes no frame, as a fiber's exit does.
  /// `is_whole` says that the function ends where `code` does.
  bool (*leaves_without_frame)(Bytes code, bool is_whole);
  /// What a function returns that only takes a variable's address; 0 for other code. It is at
  /// `start`.
  Address (*returned_address)(Bytes code, Address start);
  /// Visits the jumps in code that is at `start`.
  void (*for_each_jump)(Bytes code, Address start, FunctionRef<void(const Jump&)> visit);
  /// False if nothing in this code jumps to `target` or takes its address.
  bool (*may_refer_to)(Bytes code, Address start, Address target);
  /// The slot through which an entry of a procedure linkage table jumps; 0 for other code.
  Address (*slot_of_stub)(Bytes code, Address start);

  /// The pointer that the faulting instruction at the start of `code` has gone through, if the
  /// kernel does not tell it in full. `fault` is the address that it does tell.
  std::optional<WildPointer> (*find_wild_pointer)(Bytes code, std::span<const uint64_t> registers,
                                                  std::optional<Address> fault,
                                                  FunctionRef<bool(Address, uint64_t&)> read_word);

  constexpr bool has_link_register() const { return return_address != pc; }
  constexpr bool is_preserved(uint64_t column) const {
    if (column < register_count) return (preserved_registers >> column & 1) != 0;
    const uint64_t vector = column - first_vector;
    return vector < vector_count && (preserved_vectors >> vector & 1) != 0;
  }
};

/// Null for an architecture that we cannot unwind. Signal-safe.
const Architecture* find_architecture(uint16_t elf_machine);
const Architecture* find_architecture(std::string_view name);

}  // namespace unspool::arch
