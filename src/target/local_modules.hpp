#pragma once

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "target/module.hpp"

// The modules of this process. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::target {

struct LocalModule : Module {
  /// Whether it can never be unloaded, so that what is learnt about its addresses stays true.
  bool permanent = false;
  bool is_program = false;
};

/// The module that is mapped at `address` now. Its path is terminated, and valid while it stays
/// loaded. Makes no system call for a module that the loader knows.
Result<LocalModule> find_local_module(Address address);

/// Visits every loaded module in order of address. The argument is valid during the call only.
Status for_each_local_module(FunctionRef<void(const LocalModule&)> visit);

}  // namespace unspool::target
