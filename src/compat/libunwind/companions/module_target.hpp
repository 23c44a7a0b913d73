#pragma once

#include "base/in_pages.hpp"
#include "compat/libunwind/built_in_target.hpp"
#include "compat/libunwind/proc_info.hpp"
#include "symbolize/symbolizer.hpp"
#include "unwind/tables/process_tables.hpp"

namespace unspool::libunwind {

/// What has been learnt of one set of modules.
struct ModuleView {
  explicit ModuleView(process::Process& process)
      : modules(process.modules()), tables(process, process.memory()) {}

  process::ModuleSet& modules;
  unwind::ProcessTables tables;
  /// For the modules whose bytes live only as long as the set.
  symbolize::Symbolizer symbolizer;
};

/// The callbacks that ptrace and coredump have in common: those answered from modules' files.
class ModuleTarget : public BuiltInTarget {
 public:
  static ModuleTarget& of(void* arg) {
    return *static_cast<ModuleTarget*>(static_cast<BuiltInTarget*>(arg));
  }

  int find_proc_info(unw_addr_space_t space, Address address, bool need_unwind_info,
                     unw_proc_info_t& info);
  int find_name(unw_addr_space_t space, Address address, const NameOutput& out);
  int find_file_name(unw_addr_space_t space, Address address, const NameOutput& out) override;

  int find_registration_list(unw_word_t& address);

 protected:
  ~ModuleTarget() = default;

  /// The index of the module at `address` in `view()`, which this may replace.
  virtual std::optional<size_t> locate(unw_addr_space_t space, Address address) = 0;
  virtual ModuleView& view() = 0;
  /// The process's memory, with nothing stale in it.
  virtual process::Memory& current_memory() = 0;

 private:
  ModuleFde last_found_;
};

}  // namespace unspool::libunwind
