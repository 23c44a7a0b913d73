#pragma once

#include "target/local_memory.hpp"
#include "target/local_modules.hpp"
#include "unwind/cached_rule.hpp"
#include "unwind/walker.hpp"

// The unwind tables of this process. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// Rules for the fast walk, and interned wide rules for the walker.
extern constinit RuleCache local_compact_rules [[gnu::visibility("hidden")]];
extern constinit RuleCache local_wide_rules [[gnu::visibility("hidden")]];

/// The FDE that covers `address` in a module, with every address in it as the process sees it
/// except those in DW_CFA_set_loc of a table that is not loaded, which linkers do not write.
Result<dwarf::Fde> find_local_fde(const target::LocalModule& module, Address address);

/// Sets the tables that are asked about code for which neither a module nor `CodeRegistry` has a
/// row. Their rows are never cached.
void set_registered_tables(UnwindTables* tables);

/// Lasts for one walk, during which it checks each unloadable module once. May be copied as bytes.
class LocalTables final : public UnwindTables {
 public:
  Status find_row(Address address, FoundRow& found) override;
  bool is_module_code(Address address) override;

  bool confirm(Address address) override {
    return confirmed_.contains(address) || confirm_another(address);
  }

  /// The module that was confirmed last.
  AddressRange confirmed() const { return confirmed_; }

 private:
  bool confirm_another(Address address);

  AddressRange confirmed_;
  /// Stacks often go back and forth between two modules.
  AddressRange confirmed_before_;
};

/// What one walk in this process needs. May be copied as bytes.
struct LocalProcess {
  Walker walker() {
    return {arch::host, memory, tables, &local_wide_rules, arch::host_code_mask()};
  }

  /// `walker().step(frame)`, only faster.
  StepResult step(Frame& frame);

  /// `step`, if the frame has made a call and its plain rule is at hand; otherwise false.
  [[gnu::always_inline]] bool step_plainly(Frame& frame) const {
    const RuleCache::Key key{frame.pc, false};
    const uint64_t entry = local_wide_rules.view().first_choice(key);
    const CachedRule cached(static_cast<uint32_t>(entry));
    const Address slot = frame.sp + cached.slot_offset();
    if (!RuleCache::View::is_first_choice(entry, key, CachedRule::present_bit) ||
        !cached.is_plain() || frame.exact || frame.sp_is_estimate ||
        !memory.window().contains(slot, sizeof(Address))) [[unlikely]]
      return false;
    const Address pc = target::peek(slot) & arch::host_code_mask();
    if (pc == 0) [[unlikely]]
      return false;
    const WideRule& rule = cached.rule();
    frame.pc = pc;
    frame.sp += static_cast<uint64_t>(rule.cfa_offset);
    frame.guessed = false;
    rule.locate_registers(arch::host, frame.sp, {Location::Kind::memory, slot}, frame.registers);
    return true;
  }

  target::LocalMemory memory;
  LocalTables tables;
};

}  // namespace unspool::unwind
