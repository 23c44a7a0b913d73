#pragma once

#include "base/function_ref.hpp"
#include "base/result.hpp"

namespace unspool {

/// Runs a piece of work that a crash handler may have to abandon, because it faults or takes too
/// long, and says why if it was. No destructors run then.
using RunGuarded = FunctionRef<Status(FunctionRef<void()> work)>;

/// The `RunGuarded` for everything but a crash.
inline constexpr auto run_unguarded = [](FunctionRef<void()> work) {
  work();
  return Status();
};

}  // namespace unspool
