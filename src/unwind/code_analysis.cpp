#include "unwind/code_analysis.hpp"

#include <algorithm>

#include "arch/private_stack.hpp"
#include "arch/x86_64/description.hpp"
#include "arch/x86_64/instruction.hpp"
#include "unwind/code_patterns.hpp"

namespace unspool::unwind {
namespace {

using arch::x86_64::Instruction;
using Effect = Instruction::Effect;

constexpr const arch::Architecture& x86 = arch::x86_64::description;
constexpr uint64_t word_size = 8;
constexpr size_t max_instructions = 8192;
constexpr size_t max_branches = 640;
constexpr size_t max_callees = 64;
/// How large a frame may be whose function never returns.
constexpr uint64_t max_searched_size = 2048;
constexpr size_t stack_size = size_t{60} << 10;

bool is_call(Effect effect) {
  return effect == Effect::call || effect == Effect::call_through_pointer ||
         effect == Effect::call_elsewhere;
}

/// One way through the code, and the stack along it. An address of 0 is unknown.
struct Path {
  Address pc;
  Address sp;
  Address fp;
  Address highest_sp = 0;
  /// The slot, filled before the path began, from which fp now has its value; or 0.
  Address fp_origin = 0;
  /// Where the path has saved fp and not yet restored it, and the origin of what it saved.
  Address fp_saved_at = 0;
  Address saved_origin = 0;
  /// The remainder of sp by 16 at the last call.
  std::optional<uint8_t> call_alignment;
  bool is_realigned = false;

  Address above_sp(int64_t distance) const {
    return sp == 0 ? 0 : sp + static_cast<uint64_t>(distance);
  }

  uint8_t alignment() const { return static_cast<uint8_t>(sp % 16); }

  void set_sp(Address value) {
    sp = value;
    highest_sp = std::max(highest_sp, sp);
    if (fp_saved_at < sp) fp_saved_at = 0;
  }

  /// While one copy is on the stack, any other is an argument or a variable.
  void save_fp(Address slot) {
    if (fp_saved_at != 0) return;
    fp_saved_at = slot;
    saved_origin = fp_origin;
  }

  void restore_fp(Address slot) {
    fp = 0;
    fp_origin = slot == fp_saved_at ? saved_origin : slot;
    if (slot == fp_saved_at) fp_saved_at = 0;
  }

  void apply(const Instruction& instruction) {
    switch (instruction.effect) {
      case Effect::add_to_sp:
        return set_sp(above_sp(instruction.operand));
      case Effect::mask_sp:
        is_realigned = true;
        return set_sp(sp & static_cast<uint64_t>(instruction.operand));
      case Effect::sp_from_fp:
        sp = fp;
        return set_sp(above_sp(instruction.operand));
      case Effect::lose_sp:
        return set_sp(0);
      case Effect::fp_from_sp:
        fp = sp;
        return;
      case Effect::push_fp:
        set_sp(above_sp(-8));
        return save_fp(sp);
      case Effect::store_fp:
        return save_fp(above_sp(instruction.operand));
      case Effect::load_fp:
        return restore_fp(above_sp(instruction.operand));
      case Effect::leave:
        set_sp(fp);
        [[fallthrough]];
      case Effect::pop_fp:
        restore_fp(sp);
        return set_sp(above_sp(8));
      default:
        if (is_call(instruction.effect) && sp != 0) call_alignment = alignment();
    }
  }
};

using Goal = FunctionRef<bool(const Path&, const Instruction&)>;

/// Which calls a path goes on after. What follows one that never returns is unrelated code.
enum class Calls : uint8_t { all, seen_to_return };

/// Follows every branch from a starting point, stepping over calls.
class Explorer {
 public:
  explicit Explorer(target::Memory& memory) : memory_(memory) {}

  /// The first path for which `is_goal` holds just before one of its instructions.
  // NOLINTNEXTLINE(misc-no-recursion): one level deep.
  std::optional<Path> search(const Path& start, Calls calls, Goal is_goal) {
    const size_t first = fork_count_;
    std::optional<Path> found;
    fork(first, 0, start);
    for (size_t index = first; !found && index < fork_count_; ++index) {
      for (Path path = forks_[index].path; instructions_left_ != 0;) {
        --instructions_left_;
        const std::optional<Instruction> instruction = read(path.pc, Instruction::max_length);
        if (!instruction) break;
        if (is_goal(path, *instruction)) found = path;
        if (found || (calls != Calls::all && !can_pass(*instruction, path))) break;
        if (!execute(*instruction, path, first)) break;
      }
    }
    fork_count_ = first;
    return found;
  }

  /// Whether a function is seen to return, or to end in a jump to another. One that is unknown,
  /// being called through a register, is taken to.
  // NOLINTNEXTLINE(misc-no-recursion)
  bool returns(Address function) {
    if (function == 0) return true;
    for (const Callee& known : std::span(callees_, std::min(callee_count_, max_callees))) {
      if (known.function == function) return known.returns;
    }
    constexpr Address slot = (Address{1} << 40) + word_size;
    const auto leaves = [](const Path& path, const Instruction& next) {
      return path.sp == slot &&
             (next.effect == Effect::ret || next.effect == Effect::jump_elsewhere);
    };
    const bool result = search({function, slot, 0}, Calls::all, leaves).has_value();
    callees_[callee_count_++ % max_callees] = {function, result};
    return result;
  }

  /// The function that the instruction before `address` calls; 0 if that is unknown.
  Address callee_before(Address address) {
    for (const size_t length : {5U, 6U}) {
      const std::optional<Instruction> call = read(address - length, length);
      if (!call || call->length != length || !is_call(call->effect)) continue;
      // The end of a shorter call may look like one of these, to nowhere.
      const Address callee = target_of(*call, address);
      if (callee != 0 && read(callee, Instruction::max_length)) return callee;
    }
    return 0;
  }

 private:
  struct Fork {
    /// The end of the branch instruction.
    Address from;
    Path path;
  };

  struct Callee {
    Address function;
    bool returns;
  };

  /// A callee that can return may still not do so here. The path is then in the next function,
  /// whose calls are out of alignment with the earlier ones.
  // NOLINTNEXTLINE(misc-no-recursion)
  bool can_pass(const Instruction& next, const Path& path) {
    if (!is_call(next.effect)) return true;
    if (path.sp != 0 && path.call_alignment && path.call_alignment != path.alignment())
      return false;
    return returns(target_of(next, path.pc + next.length));
  }

  std::optional<Instruction> read(Address pc, size_t size) {
    uint64_t words[2];
    const std::span code(reinterpret_cast<uint8_t*>(words), sizeof words);
    if (!memory_.read_word(pc, words[0]) || !memory_.read_word(pc + word_size, words[1])) {
      size_t readable = 0;
      while (readable != size && memory_.read(pc + readable, code.subspan(readable, 1))) ++readable;
      size = readable;
    }
    return arch::x86_64::decode_instruction(code.first(size));
  }

  /// 0 if unknown.
  Address target_of(const Instruction& instruction, Address end) {
    if (instruction.effect == Effect::call_elsewhere) return 0;
    Address target = end + static_cast<uint64_t>(instruction.operand);
    const bool is_pointer = instruction.effect == Effect::call_through_pointer ||
                            instruction.effect == Effect::jump_through_pointer;
    return !is_pointer || memory_.read_word(target, target) ? target : 0;
  }

  /// False if the search that began at `first` has been at this branch, or has no room for it.
  bool fork(size_t first, Address from, const Path& path) {
    const std::span known(forks_ + first, forks_ + fork_count_);
    if (fork_count_ == max_branches || std::ranges::find(known, from, &Fork::from) != known.end())
      return false;
    forks_[fork_count_++] = {from, path};
    return true;
  }

  /// A large frame may be made a page at a time, by a loop whose rounds are not counted here.
  bool is_probing_loop(const Instruction& branch, Address target) {
    if (branch.operand >= 0 || branch.operand < -32) return false;
    const std::optional<Instruction> first = read(target, Instruction::max_length);
    return first && first->effect == Effect::add_to_sp && first->operand <= -4096;
  }

  /// Whether the path goes on to the next instruction.
  bool execute(const Instruction& instruction, Path& path, size_t first_fork) {
    path.pc += instruction.length;
    const Effect effect = instruction.effect;
    if (effect == Effect::branch || effect == Effect::jump ||
        effect == Effect::jump_through_pointer) {
      const Address target = target_of(instruction, path.pc);
      if (effect == Effect::branch && is_probing_loop(instruction, target)) path.set_sp(0);
      Path taken = path;
      taken.pc = target;
      return fork(first_fork, path.pc, taken) && effect == Effect::branch;
    }
    path.apply(instruction);
    return effect != Effect::ret && effect != Effect::jump_elsewhere && effect != Effect::dead_end;
  }

  target::Memory& memory_;
  size_t instructions_left_ = max_instructions;
  size_t callee_count_ = 0;
  Callee callees_[max_callees];
  size_t fork_count_ = 0;
  /// Bare storage, since a search uses few of them. One inside another uses those after its.
  union {
    Fork forks_[max_branches];
  };
};

bool has_same_pc(const Path& path, const Instruction& next, const CodePosition& at) {
  return at.exact ? path.pc == at.pc : is_call(next.effect) && path.pc + next.length == at.pc;
}

bool has_same_fp(const Path& path, const CodePosition& at) {
  return path.fp != 0 && path.fp == at.fp;
}

bool has_same_stack(const Path& path, const CodePosition& at) {
  if (path.sp == 0) return has_same_fp(path, at);
  return path.sp == at.sp && (!path.is_realigned || path.fp == 0 || path.fp == at.fp);
}

/// Runs on to a return.
[[gnu::noinline]] std::optional<FrameLayout> from_epilogue(target::Memory& memory,
                                                           const CodePosition& at, Calls calls) {
  Explorer explorer(memory);
  if (!at.exact && calls != Calls::all && !explorer.returns(explorer.callee_before(at.pc)))
    return std::nullopt;
  Path start{.pc = at.pc, .sp = at.sp, .fp = at.fp, .highest_sp = at.sp};
  if (!at.exact) start.call_alignment = start.alignment();
  const std::optional<Path> found =
      explorer.search(start, calls, [](const Path& path, const Instruction& next) {
        // A slot that sp has been above was filled by the path. And a path that does overrun a call
        // enters the next function with sp aligned for a call, so it returns from a misaligned
        // slot.
        return next.effect == Effect::ret && path.sp == path.highest_sp &&
               (!path.call_alignment || path.alignment() == word_size);
      });
  uint64_t caller = 0;
  if (!found || !memory.read_word(found->sp, caller) || !is_return_address(x86, memory, caller))
    return std::nullopt;
  return FrameLayout{found->sp, found->fp_origin};
}

/// Tries each word of the stack as the return address. It is the one if the function that was
/// called there gets to this very pc with this very sp.
[[gnu::noinline]] std::optional<FrameLayout> from_prologue(target::Memory& memory,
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
    layout = FrameLayout{slot, found->fp_saved_at};
    // Realigning leads from several slots to one sp, and a stale word may be in any of them.
    if (!found->is_realigned) break;
  }
  return layout;
}

/// Whether `slot` holds the return address of a call that is unknown or can lead to the goal.
bool may_lead_to(Explorer& explorer, target::Memory& memory, Address slot, Goal is_goal) {
  uint64_t caller = 0;
  if (!memory.read_word(slot, caller) || !is_return_address(x86, memory, caller)) return false;
  const Address callee = explorer.callee_before(caller);
  return callee == 0 || explorer.search({callee, slot, 0}, Calls::all, is_goal);
}

/// Whether this is a function that moves sp, as opposed to a leaf, or data that was called.
[[gnu::noinline]] bool has_frame(target::Memory& memory, const CodePosition& at) {
  Explorer explorer(memory);
  const auto leaves_elsewhere = [&](const Path& path, const Instruction& next) {
    return path.sp != at.sp &&
           (next.effect == Effect::jump_elsewhere || next.effect == Effect::call_elsewhere ||
            (is_call(next.effect) && explorer.callee_before(path.pc + next.length) != 0));
  };
  return explorer.search({at.pc, at.sp, at.fp}, Calls::all, leaves_elsewhere).has_value();
}

/// A function that leaves fp alone has its return address below the frame record of another.
[[gnu::noinline]] bool is_first_candidate(target::Memory& memory, const CodePosition& at,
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

std::optional<FrameLayout> analyze_code(target::Memory& memory, const CodePosition& at) {
  if (!at.exact && follows_call(x86, memory, at.pc) != true) return std::nullopt;
  std::optional<FrameLayout> layout;
  static_cast<void>(arch::run_on_private_stack(stack_size, [&] {
    layout = from_epilogue(memory, at, Calls::seen_to_return);
    if (!layout) layout = from_prologue(memory, at);
  }));
  return layout;
}

bool may_be_return_slot(target::Memory& memory, const CodePosition& at, Address slot) {
  // A leaf that was called out of alignment was called directly, and the analysis would know it.
  if (slot == at.sp && slot % 16 != word_size) return false;
  bool is_possible = true;
  static_cast<void>(arch::run_on_private_stack(stack_size, [&] {
    // What is too doubtful for an answer still counts against another.
    const std::optional<FrameLayout> likely = from_epilogue(memory, at, Calls::all);
    if (likely) {
      is_possible = likely->return_address_slot == slot;
    } else {
      is_possible =
          !(slot == at.sp && has_frame(memory, at)) && is_first_candidate(memory, at, slot);
    }
  }));
  return is_possible;
}

}  // namespace unspool::unwind
