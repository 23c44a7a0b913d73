#pragma once

#include "unwind/fast/compact_rule.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::unwind {

/// Whether a walk may reuse the thread's previous one; see `Memo`.
enum class MemoUse : uint8_t { never, where_it_pays };

/// A fast walk of a stack in this process, which leaves the hard frames to `Walker`. It steps
/// through frames by their cached compact rules, or takes them from the thread's memo, and stops at
/// any frame that has none. Signal-safe.
struct CompactWalk {
  /// Stores callers' addresses, until the walk ends or it has reached a frame for the walker. Once
  /// a walk has ended, only `out` and the marks mean anything.
  Step run(MemoUse memo_use);

  FrameAddress address() const { return {pc, pc_kind}; }
  bool is_interrupted() const { return pc_kind == AddressKind::interrupted; }
  size_t room() const { return static_cast<size_t>(out_end - out); }

  /// The rule for the current frame.
  [[gnu::always_inline]] CompactRule find_rule() const {
    const RuleCache::Key key = address();
    const uint64_t entry = local_compact_rules.view().first_choice(key);
    if (!RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit,
                                          RuleCache::needs_confirming_bit)) [[unlikely]]
      return search_for_rule();
    return CompactRule(RuleCache::View::value_of(entry));
  }

  /// The slow part of `find_rule`: searches the whole cache, and else makes the rule.
  CompactRule search_for_rule() const;

  /// Applies `rule` and those that follow it for as long as they are odd ones that it knows, and
  /// there is room. Returns the rule for the frame at which it stops.
  CompactRule step_oddly(CompactRule rule);

  /// The frame whose address was stored last.
  Address pc;
  Address sp;
  Address fp;
  AddressKind pc_kind;

  Address* out;
  Address* out_end;
  LocalWalk& local;

  /// While it is interrupted: the `ucontext_t` that has the frame's other registers.
  Address context = 0;
  Detours detours{sp};
  bool has_met_odd_frame = false;
  /// Marks of the first guessed and the first interrupted address that were stored; or null.
  const Address* first_guess = nullptr;
  const Address* first_interrupted = nullptr;
};

/// Prepares `process` for a walk from a saved context with this `sp`. It trusts more if the frames
/// of the running code, from `running` on, lead there. Signal-safe.
void start_at_context(LocalWalk& local, const arch::CallSite& running, Address sp);

}  // namespace unspool::unwind
