#pragma once

#include <atomic>

#include "base/counts.hpp"
#include "unwind/fast/memo.hpp"

namespace unspool::unwind {

/// The calling thread's hold on a memo from the shared pool. Signal-safe.
class ThreadMemo {
 public:
  /// Takes the thread's memo for one walk. Null if this walk is to do without: it is nested in
  /// another, the memo has not been paying, or there is none to be had. Otherwise call `release`
  /// when done.
  Memo* acquire() {
    if (const uint32_t pause = pause_.load(relaxed); pause != 0) {
      pause_.store(pause - 1, relaxed);
      return nullptr;
    }
    if (!take()) return nullptr;
    return memo_ != nullptr ? memo_ : claim();
  }

  /// Whether `replay` is worth a try.
  bool may_replay(const arch::CallSite& site) const {
    const Memo* memo = memo_;
    return memo != nullptr &&
           (memo->starts_at(site) || (memo->may_start_moved_to(site) && pause_.load(relaxed) == 0));
  }

  /// Stores the whole capture from the memo, if it is the same as the last one, and returns its
  /// size; otherwise 0. `addresses` is not empty.
  [[gnu::always_inline]] size_t replay(const arch::CallSite& site, std::span<Address> addresses,
                                       StopReason& stop) {
    if (addresses.size() == 1 || !take()) return 0;
    size_t stored = 0;
    // A signal's walk may have changed the memo since the caller asked.
    if (const Memo* memo = memo_; may_replay(site)) {
      const size_t size = Memo::capacity - memo->first();
      const size_t count = std::min(size, addresses.size() - 1);
      const bool fits = count == size && memo->end() == Memo::End::outermost;
      Address* const out = addresses.data() + 1;
      if ((fits || count == addresses.size() - 1) && memo->all_rules_hold() &&
          (memo->starts_at(site) ? memo->may_read(site.sp, memo->first() + count - 1) &&
                                       memo->replay(memo->first(), count, out) == count
                                 : memo->replay_moved(site, count, out))) {
        addresses[0] = site.pc;
        stored = count + 1;
        stop = fits ? StopReason::end_of_stack : StopReason::buffer_full;
        losses_ = 0;
        counts.memo_hits += static_cast<uint32_t>(count);
      }
    }
    release_unscored();
    return stored;
  }

  /// Ends the walk's use of the memo. `paid` tells whether that saved a fair share of the walk; if
  /// it seldom does, the next walks do without.
  void release(bool paid) {
    if (paid) {
      losses_ = losses_ > 2 ? losses_ - 2 : 0;
    } else if (++losses_ == max_losses) {
      // Leave enough credit to record one walk and reuse it.
      losses_ = max_losses - 3;
      pause_.store(pause_length, relaxed);
    }
    release_unscored();
  }

  /// `release` for a stretch of frames that ended at an odd one, and so says nothing about the
  /// memo's worth.
  void release_unscored() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    in_use_.store(false, relaxed);
  }

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;
  static constexpr uint8_t max_losses = 32;
  static constexpr uint32_t pause_length = 128;

  bool take() {
    if (in_use_.load(relaxed)) return false;
    // A signal before this store runs its walk to the end, and one after it sees the flag.
    in_use_.store(true, relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }

  Memo* claim();

  Memo* memo_ = nullptr;
  /// Walks to make without the memo. A thread that walks only a few times never takes one.
  std::atomic<uint32_t> pause_{4};
  /// Names the pool's slot, for as long as this thread's memory is this thread's.
  uint32_t ticket_ = 0;
  std::atomic<bool> in_use_{false};
  uint8_t losses_ = 0;
};

extern constinit thread_local ThreadMemo thread_memo
    [[gnu::tls_model("initial-exec"), gnu::visibility("hidden")]];

}  // namespace unspool::unwind
