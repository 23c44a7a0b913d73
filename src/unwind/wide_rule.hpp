#pragma once

#include <array>
#include <optional>
#include <span>

#include "arch/architecture.hpp"
#include "dwarf/cfi_row.hpp"
#include "unwind/frame.hpp"

// The rules that `Walker` steps by. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// How to get from a frame to its caller: the usual kinds of `dwarf::Row`, in a form that can be
/// cached. Unlike a `CompactRule` it has every saved register. The CFA, or canonical frame address,
/// is the caller's sp at its call.
struct WideRule {
  enum class Kind : uint8_t {
    /// cfa = register[cfa_slot] + cfa_offset;  sp = cfa;  saved register = *(cfa + 8 * offset)
    offsets,
    /// The return address is undefined: there is no caller.
    outermost,
    /// Every register comes from the `ucontext_t` on the stack.
    signal_return,
    /// A frame that gcc has realigned on x86-64:
    ///   cfa = *(fp + cfa_offset);  sp = cfa;  saved register = *(fp + 8 * offset)
    realigned,
    /// The code has no tables, but reading it has shown a layout as for `offsets`. Of the saved
    /// registers only fp is known.
    analyzed,
    /// The code has no tables, and its callers are guessed from the stack.
    no_tables,
    /// The address is a function's first, which no call has left on the stack. It marks a fiber's
    /// start, or else assembly has pushed it without saying so in its tables.
    planted,
  };

  /// A register that the function has saved on the stack, and where, in words.
  struct Saved {
    uint8_t slot;
    int16_t offset;
    bool operator==(const Saved&) const = default;
  };

  /// AArch64 has 20 callee-saved registers.
  static constexpr size_t max_saved = 20;

  /// The rule for a row; nothing if the row is of no usual kind, and has to be interpreted.
  static std::optional<WideRule> from_row(const arch::Architecture& architecture,
                                          const dwarf::Row& row);

  /// From the CFA to where a register is saved, in bytes.
  std::optional<int64_t> offset_of(uint8_t slot) const;

  /// Makes `registers` the caller's. The offsets of saved ones count from `base`.
  void locate_registers(const arch::Architecture& architecture, Address base, Address cfa,
                        Location return_address, RegisterLocations& registers) const {
    for (const Saved entry : std::span(saved).first(saved_count)) {
      registers.set(entry.slot,
                    {Location::Kind::memory, base + static_cast<uint64_t>(entry.offset * 8)});
    }
    registers.set(architecture.sp, {Location::Kind::value, cfa});
    registers.set(architecture.pc, return_address);
  }

  /// Adds a saved register; false if it does not fit.
  [[nodiscard]] bool save(uint8_t slot, int64_t offset);

  bool operator==(const WideRule&) const = default;

  Kind kind = Kind::offsets;
  uint8_t cfa_slot = 0;
  uint8_t saved_count = 0;
  bool saves_return_address = false;
  /// As in `dwarf::Row`.
  bool needs_call_check = false;
  int32_t cfa_offset = 0;
  /// In bytes from the CFA; also among `saved`.
  int32_t return_address_offset = 0;
  std::array<Saved, max_saved> saved{};
};

/// Whether the row is one of glibc's lazy-binding resolver for AArch64, which `from_row` corrects.
bool is_of_lazy_resolver(const arch::Architecture& architecture, const dwarf::Row& row);

}  // namespace unspool::unwind
