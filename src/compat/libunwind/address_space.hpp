#pragma once

#include <atomic>

#include "compat/libunwind/abi.hpp"
#include "unwind/rule_cache.hpp"

/// libunwind's handle for a process to be walked: the callbacks that reach it, and its cached
/// rules. All four libraries know this layout, so they are only ever used as a set.
struct unw_addr_space {
  bool caches() const { return policy.load(std::memory_order_relaxed) != UNW_CACHE_NONE; }

  unw_accessors_t accessors{};
  /// Each of the two sets of names has a local space. See `resolve`.
  bool is_local = false;
  std::atomic<unw_caching_policy_t> policy{UNW_CACHE_NONE};
  /// Changes with each flush, to a number that no other space has had.
  std::atomic<uint64_t> generation{0};
  unspool::unwind::RuleCache rules;
};

namespace unspool::libunwind {

/// The first eight slots of `unw_accessors_t`, which are all that programs built for 1.6 have.
struct OldAccessors {
  decltype(unw_accessors_t::find_proc_info) find_proc_info;
  decltype(unw_accessors_t::put_unwind_info) put_unwind_info;
  decltype(unw_accessors_t::get_dyn_info_list_addr) get_dyn_info_list_addr;
  decltype(unw_accessors_t::access_mem) access_mem;
  decltype(unw_accessors_t::access_reg) access_reg;
  decltype(unw_accessors_t::access_fpreg) access_fpreg;
  decltype(unw_accessors_t::resume) resume;
  decltype(unw_accessors_t::get_proc_name) get_proc_name;
};

/// The libraries of ready-made callbacks.
enum class BuiltIn : uint8_t { ptrace, coredump };

/// What the other libraries need of libunwind.so.8. They reach it through the local address
/// space, so that no private symbol is exported.
struct Shared {
  unw_addr_space local_space;
  /// Under their local names these two refuse, as the original's do.
  decltype(&unw_create_addr_space) create_space;
  decltype(&unw_init_remote) init_remote;
  std::atomic<uint64_t> generations{0};
  /// By `BuiltIn`; set once that library has made a handle.
  std::atomic<const OldAccessors*> built_in_accessors[2]{};
};

extern "C" [[gnu::visibility("default")]] unw_addr_space_t UNW_PASTE(UNW_PASTE(_UL, UNW_TARGET),
                                                                     _local_addr_space);

inline Shared& shared() {
  return *reinterpret_cast<Shared*>(UNW_PASTE(UNW_PASTE(_UL, UNW_TARGET), _local_addr_space));
}

/// The space that a handle stands for: both local handles lead to the same one.
inline unw_addr_space& resolve(unw_addr_space_t space) {
  return space->is_local ? shared().local_space : *space;
}

}  // namespace unspool::libunwind
