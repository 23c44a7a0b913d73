#include "unwind/fast/thread_memo.hpp"

#include <cerrno>

#include "base/lazy_pages.hpp"
#include "base/system.hpp"

// A signal handler cannot register a destructor, so nothing tells the pool that a thread has
// ended. Instead a slot is its owner's while the owner's ticket is still there: the C library
// clears or unmaps that memory when it reuses a dead thread's stack. Unlike a thread ID, this stays
// true across fork.

namespace unspool::unwind {

constinit thread_local ThreadMemo thread_memo [[gnu::tls_model("initial-exec")]];

namespace {

struct Slot {
  /// The address of the owner's ticket, under a count of owners that tells them apart.
  std::atomic<uint64_t> owner;
  LazyPages<Memo> memo;
};

constexpr size_t pool_size = 1024;
constexpr unsigned address_bits = 48;
constexpr uint32_t pause_without_memo = 1U << 20;
/// Each check of whether an owner is gone is a system call, so threads take turns around the pool.
constexpr size_t max_checks = 8;
constinit Slot pool[pool_size]{};
constinit std::atomic<uint32_t> next_to_check{0};

Address ticket_address(uint64_t owner) { return owner & ((uint64_t{1} << address_bits) - 1); }
uint32_t ticket_for(const Slot& slot) { return 0x6d3e0000 + static_cast<uint32_t>(&slot - pool); }

/// Has the kernel compare the word, since the memory may be unmapped at any moment.
bool is_abandoned(const Slot& slot, uint64_t owner) {
  constexpr int compare_and_requeue_private = 4 | 128;
  uint32_t unused = 0;
  const long answer = sys::call(SYS_futex, ticket_address(owner), compare_and_requeue_private, 0, 0,
                                &unused, ticket_for(slot));
  return answer == -EAGAIN || answer == -EFAULT;
}

bool take(Slot& slot, uint64_t owner, uint32_t& ticket) {
  ticket = ticket_for(slot);
  const uint64_t successor = ((owner >> address_bits) + 1) << address_bits | to_address(&ticket);
  if (slot.owner.compare_exchange_strong(owner, successor)) return true;
  ticket = 0;
  return false;
}

Slot* find_slot(uint32_t& ticket) {
  const Address mine = to_address(&ticket);
  if (ticket_address(mine) != mine) return nullptr;
  // Slots are first used in order.
  size_t used = 0;
  for (; used < pool_size; ++used) {
    const uint64_t owner = pool[used].owner.load(std::memory_order_acquire);
    if (owner == 0) break;
    if (ticket_address(owner) == mine && take(pool[used], owner, ticket)) return &pool[used];
  }
  for (size_t checks = 0; checks < std::min(used, max_checks); ++checks) {
    Slot& slot = pool[next_to_check++ % used];
    const uint64_t owner = slot.owner.load(std::memory_order_acquire);
    if (is_abandoned(slot, owner) && take(slot, owner, ticket)) return &slot;
  }
  for (Slot& slot : std::span(pool).subspan(used)) {
    if (take(slot, 0, ticket)) return &slot;
  }
  return nullptr;
}

}  // namespace

Memo* ThreadMemo::claim() {
  Slot* slot = find_slot(ticket_);
  memo_ = slot == nullptr ? nullptr : slot->memo.get();
  if (memo_ != nullptr) {
    memo_->clear();
  } else {
    pause_.store(pause_without_memo, relaxed);
    release_unscored();
  }
  return memo_;
}

}  // namespace unspool::unwind
