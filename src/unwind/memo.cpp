#include "unwind/memo.hpp"

#include "unwind/module_guard.hpp"

namespace unspool::unwind {

void Memo::replace(std::span<const Address> pcs, bool complete, uint32_t generation) {
  clear();
  complete_ = complete;
  details_[capacity - 1].fp_is_live = false;
  splice(capacity - 1, pcs, generation);
}

bool Memo::confirm_modules(size_t joined, size_t count, LocalTables& tables) const {
  // From the inside out: each frame is live only if the rule before it held, and a module that is
  // not in use may be unmapped while we look at it.
  const size_t end = std::min(unloadable_end_, joined + 1 + count);
  AddressRange confirmed = tables.confirmed();
  for (size_t index = joined + 1; index < end; ++index) {
    const Address call = (pcs_[index - 1] & ~checks_fp) - 1;
    if (call - confirmed.start < confirmed.size() || !details_[index].step.rule.is_unloadable())
        [[likely]]
      continue;
    if (!tables.confirm(call)) return false;
    confirmed = tables.confirmed();
  }
  return generation_ == module_generation.load(std::memory_order_acquire);
}

}  // namespace unspool::unwind
