#pragma once

#include <elf.h>

#include <span>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "process/module.hpp"

// The modules of this process. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::process {

inline constexpr Error no_module{ErrorKind::not_found, "the address is in no module"};

/// A module of this process, whose program headers can be read in place.
struct LocalModule : Module {
  bool is_program = false;
  /// Whether whole pages lie between its segments. The kernel leaves those unmapped in a program
  /// and its loader, and may put the vDSO, a library or anything else there.
  bool has_gaps = false;
  std::span<const Elf64_Phdr> segments;

  /// Addresses around `address` that are all the module's; empty if that one is not. Like the
  /// functions below, it is only for a module that is still loaded.
  AddressRange part_at(Address address) const;
  bool holds(Address address) const {
    return range.contains(address) && (!has_gaps || !part_at(address).empty());
  }
  /// The loaded bytes of the readable segment that holds `address`; empty if there is none.
  Bytes segment_at(Address address) const;
  /// Where the first segment of a type is loaded; 0 if there is none.
  Address segment_address(uint32_t type) const;
};

/// The module that is mapped at `address` now. Its path is terminated, and valid while it stays
/// loaded. With glibc 2.35 or later, only one that can be unloaded costs a system call each time.
Result<LocalModule> find_local_module(Address address);

/// Whether the address lies in an executable segment of a module.
bool is_module_code(Address address);

/// Whether `address` is outside the permanent modules. Always false with musl, which closes none.
bool may_be_unloaded(Address address);

/// Visits every loaded module once. The argument is valid during the call only.
Status for_each_local_module(FunctionRef<void(const LocalModule&)> visit);

}  // namespace unspool::process
