#include "unwind/memo.hpp"

#include "unwind/module_guard.hpp"

namespace unspool::unwind {

void Memo::replace(std::span<const Address> pcs, bool complete, uint32_t generation) {
  clear();
  complete_ = complete;
  joints_[end_ - 1].fp_is_live = false;
  splice(end_ - 1, pcs, generation);
}

void Memo::drop_from(size_t index) {
  set_end(index);
  while (first_check_ != end_check_ && checks_[first_check_].index >= index) ++first_check_;
  unloadable_end_ = std::min(unloadable_end_, index);
  complete_ = false;
}

bool Memo::confirm_modules(size_t index, LocalTables& tables) const {
  // From the inside out: each frame is live only if the rule before it held, and a module that is
  // not in use may be unmapped while we look at it.
  AddressRange confirmed = tables.confirmed();
  for (; index + 1 < unloadable_end_; ++index) {
    const Address call = pcs_[index] - 1;
    if (call - confirmed.start < confirmed.size() || !joints_[index + 1].is_unloadable) [[likely]]
      continue;
    if (!tables.confirm(call)) return false;
    confirmed = tables.confirmed();
  }
  return generation_ == module_generation.load(std::memory_order_acquire);
}

}  // namespace unspool::unwind
