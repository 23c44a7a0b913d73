#pragma once

#include "unwind/fast/ordinary_steps.hpp"
#include "unwind/fast/thread_memo.hpp"

// The part of the compact walk that reads and writes the thread's `Memo`.

namespace unspool::unwind {

/// Notes each new step for the memo, and says to go on until one may have met the previous walk.
struct StepRecorder {
  bool operator()(Address slot, Address pc, Address fp, CompactRule used) {
    // One by one, or gcc loads the two words as a vector, which has to wait for both stores.
    next->slot = slot;
    next->fp = fp;
    next++->rule = used;
    return !memo.has_read(memo.entry_for(slot), slot, pc);
  }

  const Memo& memo;
  Memo::Record* next;
};

/// Runs an `OddStretch`, and notes its steps for the memo. Signal-safe.
bool record_odd_steps(CompactWalk& walk, CompactRule rule, const Address* limit,
                      StepRecorder recorder);

/// A stretch of steps along one stack that looks out for the thread's previous walk, takes the rest
/// from there if it meets it, and leaves itself in the memo for the next. Signal-safe.
class MemoStretch {
 public:
  /// How the stretch has ended, and what the walk does next.
  enum class Outcome : uint8_t {
    /// The memo has led to the outermost frame, or until the room ran out.
    whole_walk,
    full_buffer,
    /// The walk goes on from `rule`, and the memo has this stretch.
    kept,
    /// The walk goes on from `rule`, and a later stretch may have the memo.
    passed,
  };

  /// Takes the memo that the thread has acquired, and gives it up by the end of `run`.
  MemoStretch(CompactWalk& walk, Memo& memo) : walk_(walk), memo_(memo) {}

  /// Takes the steps. Starts with the ordinary `rule`, and leaves there that of the frame at which
  /// it stops.
  template <StackKind stack>
  [[gnu::always_inline]] Outcome run(CompactRule& rule) {
    const Address* const limit = first_ + std::min(walk_.room(), Memo::capacity);
    Memo::Record* const steps =
        memo_.begin_steps({walk_.is_interrupted() ? 0 : walk_.pc, walk_.sp, walk_.fp});
    do {
      const StepRecorder recorder{memo_, steps + (walk_.out - first_)};
      if (!rule.is_ordinary()) [[unlikely]] {
        if (!record_odd_steps(walk_, rule, limit, recorder)) break;
      } else if (!step_while_cached<stack>(walk_, rule, limit, recorder)) [[unlikely]] {
        if (reach_slot(walk_, rule)) continue;
        rule = CompactRule(CompactRule::Oddity::needs_walker);
        break;
      } else if (rule.is_known()) {
        continue;
      }
      if (const std::optional<Memo::End> end = join(steps[walk_.out - first_ - 1].slot))
          [[likely]] {
        if (end == Memo::End::outermost) [[likely]]
          return Outcome::whole_walk;
        if (end == Memo::End::no_room) return Outcome::full_buffer;
        rule = walk_.search_for_rule();
        return Outcome::kept;
      }
      rule = walk_.search_for_rule();
    } while (rule.stays_on_stack() && walk_.out != limit);
    return finish_alone(rule);
  }

 private:
  /// A stretch that ends at an odd frame takes the memo if it is this long.
  static constexpr size_t min_kept_size = 8;

  /// Takes the rest of the stretch from the memo, if that goes on from the step that has just read
  /// `slot`, and tells how far it has led.
  [[gnu::always_inline]] std::optional<Memo::End> join(Address slot) {
    const size_t joined = memo_.entry_for(slot);
    const size_t rest = Memo::capacity - 1 - joined;
    const size_t count = std::min(rest, walk_.room());
    if (!memo_.has_read(joined, slot, walk_.pc) || !memo_.joins(joined, walk_.sp, walk_.fp) ||
        joined < first_useful_ || (memo_.end() == Memo::End::no_room && rest < walk_.room()))
        [[unlikely]]
      return std::nullopt;
    const size_t replayed = memo_.may_read(slot + sizeof(Address), joined + count)
                                ? memo_.replay(joined + 1, count, walk_.out)
                                : 0;
    if (replayed != count || !memo_.rules_hold(joined, count, walk_.local.tables)) [[unlikely]] {
      first_useful_ = joined + 1 + replayed;
      return std::nullopt;
    }
    const std::span<const Address> found(first_, walk_.out);
    if (memo_.may_have_guess() && walk_.first_guess == nullptr) [[unlikely]] {
      const size_t sure = memo_.guess_after(joined) - (joined + 1);
      if (sure < count) walk_.first_guess = walk_.out + sure;
    }
    walk_.out += count;
    walk_.pc = walk_.out[-1];
    counts.memo_hits += static_cast<uint32_t>(count);
    const Memo::End end = count == rest ? memo_.end() : Memo::End::no_room;
    if (end > Memo::End::no_room) [[unlikely]] {
      const Memo::Record& last = memo_.last_step();
      walk_.sp = last.slot + last.rule.sp_distance();
      walk_.fp = last.fp;
      walk_.local.memory.arrive_at(last.slot);
    }
    if (memo_.is_worth_splicing(joined, found.size())) memo_.splice(joined, found, generation_);
    thread_memo.release(count * 2 >= found.size());
    return end;
  }

  /// Ends a stretch that has not met the memo, and makes it the new memo if it is worth keeping.
  /// `rule` is that of the frame at which it stands.
  [[gnu::always_inline]] Outcome finish_alone(CompactRule rule) {
    const std::span<const Address> found(first_, walk_.out);
    const Memo::End end = Memo::end_at(rule);
    const bool is_cut = end == Memo::End::no_room;
    const bool is_kept =
        is_cut ? walk_.room() == 0 : end == Memo::End::outermost || found.size() >= min_kept_size;
    if (!is_kept && !is_cut) {
      thread_memo.release_unscored();
      return Outcome::passed;
    }
    if (is_kept) memo_.replace(found, end, generation_, walk_.local.memory.is_on_own_stack());
    thread_memo.release(false);
    return Outcome::kept;
  }

  CompactWalk& walk_;
  Memo& memo_;
  const uint32_t generation_ = rule_generation.load(std::memory_order_acquire);
  const Address* const first_ = walk_.out;
  /// No entry before this is worth replaying: one between it and here has changed.
  size_t first_useful_ = 0;
};

}  // namespace unspool::unwind
