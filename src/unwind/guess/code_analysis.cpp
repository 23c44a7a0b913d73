#include "unwind/guess/code_analysis.hpp"

#include "arch/private_stack.hpp"
#include "arch/x86_64/description.hpp"
#include "unwind/guess/code_explorer.hpp"
#include "unwind/guess/code_patterns.hpp"

namespace unspool::unwind {
namespace {

using namespace code_search;
using Base = FrameLayout::Base;

constexpr const arch::Architecture& x86 = arch::x86_64::description;
/// How large a frame may be whose function never returns.
constexpr uint64_t max_searched_size = 2048;
constexpr size_t stack_size = size_t{60} << 10;

/// An `Explorer` is too large for a signal stack. A user's callback, though, expects its own stack.
[[gnu::always_inline]] inline void run_with_room(const process::Memory& memory,
                                                 FunctionRef<void()> work) {
  if (memory.runs_callbacks()) return work();
  static_cast<void>(arch::run_on_private_stack(stack_size, work));
}

bool has_same_pc(const Path& path, const Instruction& next, const CodePosition& at) {
  return at.is_interrupted() ? path.pc == at.pc : next.is_call() && path.pc + next.length == at.pc;
}

bool has_same_fp(const Path& path, const CodePosition& at) {
  return path.fp != 0 && path.fp == at.fp;
}

bool has_same_stack(const Path& path, const CodePosition& at) {
  if (path.sp == 0) return has_same_fp(path, at);
  return path.sp == at.sp && (!path.is_realigned || path.fp == 0 || path.fp == at.fp);
}

Base base_after_prologue(const Path& path, const CodePosition& at) {
  // Another way to the same pc may have moved sp by a variable amount.
  if (has_same_fp(path, at) && !path.is_fp_realigned) return Base::fp;
  return !path.is_realigned && (path.fp == 0 || at.fp != 0) ? Base::sp : Base::none;
}

bool holds_return_address(process::Memory& memory, Address slot) {
  uint64_t caller = 0;
  return memory.read_word(slot, caller) && is_return_address(x86, memory, caller);
}

/// Runs on to a return.
[[gnu::noinline]] std::optional<FrameLayout> from_epilogue(process::Memory& memory,
                                                           const CodePosition& at, Calls calls) {
  Explorer explorer(memory);
  if (!at.is_interrupted() && calls != Calls::all &&
      !explorer.returns(explorer.callee_before(at.pc)))
    return std::nullopt;
  Path start{.pc = at.pc, .sp = at.sp, .fp = at.fp, .highest_sp = at.sp};
  if (!at.is_interrupted()) start.call_alignment = start.alignment();
  const std::optional<Path> found =
      explorer.search(start, calls, [](const Path& path, const Instruction& next) {
        // A slot that sp has been above was filled by the path. And a path that does overrun a call
        // enters the next function with sp aligned for a call, so it returns from a misaligned
        // slot.
        return next.effect == Effect::ret && path.sp == path.highest_sp &&
               (!path.call_alignment || path.alignment() == word_size);
      });
  if (!found) return std::nullopt;
  const Base base = found->has_used_first_fp ? Base::fp : Base::sp;
  return FrameLayout{found->sp, found->fp_origin, found->is_realigned ? Base::none : base};
}

/// Tries each word of the stack as the return address. It is the one if the function that was
/// called there gets to this very pc with this very sp.
[[gnu::noinline]] std::optional<FrameLayout> from_prologue(process::Memory& memory,
                                                           const CodePosition& at) {
  Explorer explorer(memory);
  const auto arrives = [&](const Path& path, const Instruction& next) {
    return has_same_pc(path, next, at) && has_same_stack(path, at);
  };
  std::optional<FrameLayout> layout;
  for (Address slot = at.sp; slot - at.sp < max_searched_size; slot += word_size) {
    uint64_t caller = 0;
    if (!memory.read_word(slot, caller)) break;
    const Address callee =
        follows_call(x86, memory, caller) == true ? explorer.callee_before(caller) : 0;
    // Most words fail the cheaper search.
    if (callee == 0 || !explorer.search({callee, slot, 0}, Calls::all, arrives)) continue;
    const std::optional<Path> found =
        explorer.search({callee, slot, 0}, Calls::seen_to_return, arrives);
    if (!found) continue;
    if (layout) return std::nullopt;
    layout = FrameLayout{slot, found->fp_saved_at, base_after_prologue(*found, at)};
    // Realigning leads from several slots to one sp, and a stale word may be in any of them.
    if (!found->is_realigned) break;
  }
  return layout;
}

/// Whether `slot` holds the return address of a call that is unknown or can lead to the goal.
bool may_lead_to(Explorer& explorer, process::Memory& memory, Address slot, Goal is_goal) {
  uint64_t caller = 0;
  if (!memory.read_word(slot, caller) || !is_return_address(x86, memory, caller)) return false;
  const Address callee = explorer.callee_before(caller);
  return callee == 0 || explorer.search({callee, slot, 0}, Calls::all, is_goal);
}

/// Whether this is a function that moves sp, as opposed to a leaf, or data that was called.
[[gnu::noinline]] bool has_frame(process::Memory& memory, const CodePosition& at) {
  Explorer explorer(memory);
  const auto leaves_elsewhere = [&](const Path& path, const Instruction& next) {
    return path.sp != at.sp &&
           (next.effect == Effect::jump_elsewhere || next.effect == Effect::call_elsewhere ||
            (next.is_call() && explorer.callee_before(path.pc + next.length) != 0));
  };
  return explorer.search({at.pc, at.sp, at.fp}, Calls::all, leaves_elsewhere).has_value();
}

/// A function that leaves fp alone has its return address below the frame record of another.
[[gnu::noinline]] bool is_first_candidate(process::Memory& memory, const CodePosition& at,
                                          Address slot) {
  if (slot - at.sp >= max_searched_size) return false;
  Explorer explorer(memory);
  const auto fits = [&](const Path& path) { return path.sp == at.sp || has_same_fp(path, at); };
  const auto is_rival = [&](const Path& path, const Instruction& next) {
    return next.effect == Effect::jump_elsewhere || (has_same_pc(path, next, at) && fits(path));
  };
  for (Address lower = at.sp | word_size; lower - at.sp < slot - at.sp; lower += 2 * word_size) {
    if (may_lead_to(explorer, memory, lower, is_rival)) return false;
  }
  return may_lead_to(explorer, memory, slot, [&](const Path& path, const Instruction& next) {
    if (next.effect != Effect::jump_elsewhere) return has_same_pc(path, next, at) && fits(path);
    // A switch, or a tail call, before which V8 moves the return address.
    return fits(path) || path.sp == slot || path.highest_sp > slot;
  });
}

}  // namespace

std::optional<FrameLayout> analyze_code(process::Memory& memory, const CodePosition& at,
                                        Address* rejected_slot) {
  if (!at.is_interrupted() && follows_call(x86, memory, at.pc) != true) return std::nullopt;
  std::optional<FrameLayout> layout;
  run_with_room(memory, [&] {
    layout = from_epilogue(memory, at, Calls::seen_to_return);
    if (layout && holds_return_address(memory, layout->return_address_slot)) return;
    if (layout && rejected_slot != nullptr) *rejected_slot = layout->return_address_slot;
    layout = from_prologue(memory, at);
  });
  return layout;
}

bool may_be_return_slot(process::Memory& memory, const CodePosition& at, Address slot) {
  // A leaf that was called out of alignment was called directly, and the analysis would know it.
  if (slot == at.sp && slot % 16 != word_size) return false;
  bool is_possible = true;
  run_with_room(memory, [&] {
    // What is too doubtful for an answer still counts against another.
    const std::optional<FrameLayout> likely = from_epilogue(memory, at, Calls::all);
    if (likely && holds_return_address(memory, likely->return_address_slot)) {
      is_possible = likely->return_address_slot == slot;
    } else {
      is_possible =
          !(slot == at.sp && has_frame(memory, at)) && is_first_candidate(memory, at, slot);
    }
  });
  return is_possible;
}

}  // namespace unspool::unwind
