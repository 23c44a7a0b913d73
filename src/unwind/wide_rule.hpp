#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "arch/architecture.hpp"
#include "dwarf/cfi_row.hpp"
#include "unwind/frame.hpp"

// Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// The usual kinds of row, with every saved register, in a form that can be cached.
struct WideRule {
  enum class Kind : uint8_t {
    /// cfa = register[cfa_slot] + cfa_offset;  sp = cfa;  saved register = *(cfa + 8 * offset)
    offsets,
    /// The return address is undefined: there is no caller.
    outermost,
    /// Every register comes from the `ucontext_t` on the stack.
    signal_return,
  };

  struct Saved {
    uint8_t slot;
    int16_t offset;
    bool operator==(const Saved&) const = default;
  };

  /// AArch64 has 20 callee-saved registers.
  static constexpr size_t max_saved = 20;

  /// Nothing if the row needs the interpreter.
  static std::optional<WideRule> from_row(const arch::Architecture& architecture,
                                          const dwarf::Row& row);

  /// From the CFA to where a register is saved, in bytes.
  std::optional<int64_t> offset_of(uint8_t slot) const;

  /// Makes `registers` the caller's.
  void locate_registers(const arch::Architecture& architecture, Address cfa,
                        Location return_address, RegisterLocations& registers) const {
    for (const Saved entry : std::span(saved).first(saved_count)) {
      registers.set(entry.slot,
                    {Location::Kind::memory, cfa + static_cast<uint64_t>(entry.offset * 8)});
    }
    registers.set(architecture.sp, {Location::Kind::value, cfa});
    registers.set(architecture.pc, return_address);
  }

  bool operator==(const WideRule&) const = default;

  Kind kind = Kind::offsets;
  uint8_t cfa_slot = 0;
  uint8_t saved_count = 0;
  bool saves_return_address = false;
  /// As in `dwarf::Row`: the caller counts only if it follows a call.
  bool is_doubtful = false;
  int32_t cfa_offset = 0;
  /// In bytes from the CFA; also among `saved`.
  int32_t return_address_offset = 0;
  std::array<Saved, max_saved> saved{};
};

inline constexpr uint32_t max_interned_rules = 1U << 14;

/// Numbers the distinct rules, of which even large programs have only a few thousand, so that a
/// cache entry can name one. Nothing when out of room.
std::optional<uint16_t> intern(const WideRule& rule);

/// Set before the first number is given out.
extern constinit std::atomic<const WideRule*> interned_rules [[gnu::visibility("hidden")]];

inline const WideRule& interned(uint16_t number) {
  return interned_rules.load(std::memory_order_relaxed)[number];
}

}  // namespace unspool::unwind
