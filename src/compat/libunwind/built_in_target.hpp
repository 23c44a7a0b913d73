#pragma once

#include "compat/libunwind/address_space.hpp"
#include "process/memory.hpp"

namespace unspool::libunwind {

/// Whether `arg` has to be a handle of `table`'s library. Only the callbacks that every walk calls
/// tell: a program with an `arg` of its own may leave the others in its copy of the table.
inline bool walks_with(const unw_addr_space& space, const OldAccessors& table) {
  const unw_accessors_t& own = space.accessors;
  return own.find_proc_info == table.find_proc_info || own.access_mem == table.access_mem ||
         own.access_reg == table.access_reg;
}

/// Whether `table`'s get_dyn_info_list_addr is called with an `arg` that need not be a handle. The
/// original's ignores `arg`, so such a copy may even have that called.
inline bool list_is_asked_without_handle(const unw_addr_space* space, const OldAccessors& table) {
  return space != nullptr && !walks_with(*space, table) &&
         space->accessors.get_dyn_info_list_addr == table.get_dyn_info_list_addr;
}

/// What `_UPT_create` and `_UCD_create` return. It offers libunwind.so.8 what eight callbacks
/// cannot: reads in bulk, the newer callbacks, and rules kept for each process, since strace walks
/// them all in one address space. For one thread at a time.
class BuiltInTarget {
 public:
  /// Drops what is buffered, since the process may have run.
  virtual process::Memory& start_walk() = 0;
  virtual uint64_t code_mask() = 0;
  virtual int find_file_name(unw_addr_space_t space, Address address, const NameOutput& out) = 0;

  /// The rules cached for this process; empty again after each flush of `space`.
  unwind::RuleCache& rules_for(const unw_addr_space& space) {
    if (const uint64_t now = space.generation; std::exchange(rules_generation_, now) != now) {
      rules_.erase({0, UINT64_MAX});
    }
    return rules_;
  }

 protected:
  ~BuiltInTarget() { rules_.release(); }

 private:
  unwind::RuleCache rules_;
  uint64_t rules_generation_ = 0;
};

}  // namespace unspool::libunwind
