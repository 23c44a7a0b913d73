#pragma once

#include "compat/libunwind/address_space.hpp"
#include "target/memory.hpp"

namespace unspool::libunwind {

/// What `_UPT_create` and `_UCD_create` return. It offers libunwind.so.8 what eight callbacks
/// cannot: reads in bulk, the newer callbacks, and rules kept for each process, since strace walks
/// them all in one address space. For one thread at a time.
class BuiltInTarget {
 public:
  /// Drops what is buffered, since the process may have run.
  virtual target::Memory& start_walk() = 0;
  virtual uint64_t code_mask() = 0;
  virtual int find_file_name(unw_addr_space_t space, Address address, const NameOutput& out) = 0;

  /// Empty again after each flush of `space`.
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
