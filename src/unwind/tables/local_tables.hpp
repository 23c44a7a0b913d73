#pragma once

#include "process/local/local_modules.hpp"
#include "unwind/rule_cache.hpp"
#include "unwind/tables/tables.hpp"

// The unwind tables of this process. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// The FDE that covers `address` in a module, with every address in it as the process sees it
/// except those in DW_CFA_set_loc of a table that is not loaded, which linkers do not write.
Result<dwarf::Fde> find_local_fde(const process::LocalModule& module, Address address);

/// The same from the tables that are in memory alone.
Result<dwarf::Fde> find_loaded_fde(const process::LocalModule& module, Address address);

/// Sets the tables that are asked about code for which neither a module nor `CodeRegistry` has a
/// row. Their rows are never cached.
void set_fallback_tables(UnwindTables* tables);

/// This process's `UnwindTables`: those of its modules, and then those of registered code. One
/// lasts for one walk, during which it confirms cached rules only once. May be copied as bytes.
class LocalTables final : public UnwindTables {
 public:
  Status find_row(Address address, FoundRow& found) override;
  bool is_module_code(Address address) override { return process::is_module_code(address); }

  bool confirm(Address address) override {
    return confirmed_.contains(address) || confirm_another(address);
  }

  Lifetime lifetime_without_row(Address address) override;
  void cache(RuleCache& rules, RuleCache::Key key, uint32_t value) override;

  /// What was confirmed last: usually all addresses, or else one module.
  AddressRange confirmed() const { return confirmed_; }
  bool has_confirmed_all() const { return confirmed_.end == all_addresses.end; }

 private:
  bool confirm_another(Address address);

  AddressRange confirmed_;
  /// Stacks often go back and forth between two modules.
  AddressRange confirmed_before_;
  /// The version of the registered code, from before the last rule was found.
  uint64_t version_ = 0;
};

}  // namespace unspool::unwind
