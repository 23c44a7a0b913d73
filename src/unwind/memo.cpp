#include "unwind/memo.hpp"

#include "unwind/module_guard.hpp"

namespace unspool::unwind {

bool Memo::confirm_modules(size_t index, LocalTables& tables) const {
  // From the inside out: each frame is live only if the rule before it held, and a module that is
  // not in use may be unmapped while we look at it.
  for (; index + 1 < unloadable_end_; ++index) {
    if (details_[index + 1].step.rule.is_unloadable() && !tables.confirm(pcs_[index] - 1))
      return false;
  }
  return generation_ == module_generation.load(std::memory_order_acquire);
}

}  // namespace unspool::unwind
