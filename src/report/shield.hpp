#pragma once

#include "base/function_ref.hpp"
#include "base/result.hpp"

namespace unspool::report {

/// Lets a crash handler abandon a look-up that faults or takes too long.
class Shield {
 public:
  /// Runs `work`, perhaps only in part or not at all, in which case it says why.
  virtual Status run(FunctionRef<void()> work) = 0;

 protected:
  ~Shield() = default;
};

/// Runs `work` under the shield, or plainly if there is none.
inline Status run_under(Shield* shield, FunctionRef<void()> work) {
  if (shield != nullptr) return shield->run(work);
  work();
  return {};
}

}  // namespace unspool::report
