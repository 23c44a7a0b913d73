#include "unwind/fast/memo.hpp"

#include "unwind/fast/stack_memory.hpp"
#include "unwind/tables/local_rules.hpp"

namespace unspool::unwind {

void Memo::replace(std::span<const Address> pcs, End end, uint32_t generation,
                   bool is_on_own_stack) {
  clear();
  end_ = end;
  is_on_own_stack_ = is_on_own_stack;
  details_[capacity - 1].fp_is_live = end == End::odd_frame;
  splice(capacity - 1, pcs, generation);
}

size_t Memo::guess_after(size_t index) {
  size_t next = std::max(index + 1, guess_start_);
  while (next != capacity && !details_[next].step.rule.is_guess()) ++next;
  if (guess_start_ > index) guess_start_ = next;
  return next;
}

void Memo::note_top(size_t last, uint64_t shift) const {
  if (end_ == End::outermost && last == capacity - 1)
    StackMemory::note_top(slots_[last] + shift + last_step().rule.sp_distance());
}

bool Memo::still_trusts(Address sp, size_t last) const {
  if (!StackMemory::still_trusts(sp, slots_[last])) return false;
  // If the replay then fails, this costs a later walk one probe at most.
  note_top(last, 0);
  return true;
}

bool Memo::replay_moved(const arch::CallSite& site, size_t count, Address* out) const {
  const uint64_t shift = site.sp - origin_.sp;
  const size_t last = first_ + count - 1;
  if ((origin_fp_is_live_ && site.fp != origin_.fp + shift) ||
      !StackMemory::still_trusts(site.sp, slots_[last] + shift)) {
    return false;
  }
  Address previous = origin_.sp;
  for (size_t index = first_; index <= last; previous = slots_[index++]) {
    // A larger step is trusted only where it has been seen.
    if (slots_[index] - previous > sys::min_page_size) return false;
    const Address pc = process::peek(slots_[index] + shift) & arch::host_code_mask();
    if (pc != pcs_[index] && !has_same_fp(index, pc, shift)) return false;
    *out++ = pc;
  }
  note_top(last, shift);
  return true;
}

bool Memo::is_settled() const {
  return are_rules_settled() && generation_ == rule_generation.load(std::memory_order_acquire);
}

bool Memo::confirm_rules(size_t joined, size_t count, LocalTables& tables) const {
  if (!tables.has_confirmed_all() && is_settled()) return true;
  // From the inside out: each frame is live only if the rule before it held, and a module that is
  // not in use may be unmapped while we look at it.
  const size_t end = std::min(unloadable_end_, joined + 1 + count);
  for (size_t index = joined + 1; index < end && !tables.has_confirmed_all(); ++index) {
    const Address call = (pcs_[index - 1] & ~checks_fp) - 1;
    if (details_[index].step.rule.is_unloadable() && !tables.confirm(call)) return false;
  }
  return generation_ == rule_generation.load(std::memory_order_acquire);
}

}  // namespace unspool::unwind
