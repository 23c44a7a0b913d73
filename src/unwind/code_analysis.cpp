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
constexpr size_t max_instructions = 4096;
constexpr size_t max_branches = 256;
/// How large a frame may be whose function never returns.
constexpr uint64_t max_searched_size = 2048;

/// One way through the code, and the stack along it. An address of 0 is unknown.
struct Path {
  Address pc;
  Address sp;
  Address fp;
  /// Where this path has pushed fp and not yet popped it.
  Address fp_pushed_at = 0;
  /// Where it has popped an fp that was pushed before it began.
  Address fp_popped_from = 0;

  void move_sp(int64_t distance) {
    if (sp != 0) sp += static_cast<uint64_t>(distance);
  }

  void push_fp() {
    move_sp(-8);
    if (fp_pushed_at == 0) fp_pushed_at = sp;
  }

  void pop_fp() {
    if (sp == fp_pushed_at) {
      fp_pushed_at = 0;
    } else if (fp_pushed_at == 0) {
      fp_popped_from = sp;
    }
    fp = 0;
    move_sp(8);
  }
};

/// Follows every branch from a starting point, stepping over calls.
class Explorer {
 public:
  explicit Explorer(target::Memory& memory) : memory_(memory) {}

  /// The first path for which `is_goal` holds just before one of its instructions.
  std::optional<Path> search(const Path& start, FunctionRef<bool(const Path&, Effect)> is_goal) {
    paths_[0] = start;
    path_count_ = 1;
    for (size_t index = 0; index < path_count_; ++index) {
      for (Path path = paths_[index]; instructions_left_ != 0;) {
        --instructions_left_;
        const std::optional<Instruction> instruction = read(path.pc, Instruction::max_length);
        if (!instruction) break;
        if (is_goal(path, instruction->effect)) return path;
        if (!execute(*instruction, path)) break;
      }
    }
    return std::nullopt;
  }

  /// The function that the instruction before `address` calls; 0 if that is unknown.
  Address callee_before(Address address) {
    for (const size_t length : {5U, 6U}) {
      const std::optional<Instruction> call = read(address - length, length);
      if (call && call->length == length &&
          (call->effect == Effect::call || call->effect == Effect::call_through_pointer)) {
        return target_of(*call, address);
      }
    }
    return 0;
  }

  void refill() { instructions_left_ = max_instructions; }

 private:
  std::optional<Instruction> read(Address pc, size_t size) {
    uint8_t code[Instruction::max_length];
    while (size != 0 && !memory_.read(pc, {code, size})) --size;
    return arch::x86_64::decode_instruction({code, size});
  }

  Address target_of(const Instruction& instruction, Address end) {
    Address target = end + static_cast<uint64_t>(instruction.operand);
    const bool is_pointer = instruction.effect == Effect::call_through_pointer ||
                            instruction.effect == Effect::jump_through_pointer;
    return !is_pointer || memory_.read_word(target, target) ? target : 0;
  }

  void fork(Path path, Address target) {
    const std::span known(paths_, path_count_);
    if (path_count_ == max_branches || std::ranges::find(known, target, &Path::pc) != known.end())
      return;
    path.pc = target;
    paths_[path_count_++] = path;
  }

  /// Whether the path goes on to the next instruction.
  bool execute(const Instruction& instruction, Path& path) {
    path.pc += instruction.length;
    switch (instruction.effect) {
      case Effect::add_to_sp:
        path.move_sp(instruction.operand);
        return true;
      case Effect::mask_sp:
        path.sp &= static_cast<uint64_t>(instruction.operand);
        return true;
      case Effect::sp_from_fp:
        path.sp = path.fp;
        path.move_sp(instruction.operand);
        return true;
      case Effect::lose_sp:
        path.sp = 0;
        return true;
      case Effect::fp_from_sp:
        path.fp = path.sp;
        return true;
      case Effect::push_fp:
        path.push_fp();
        return true;
      case Effect::leave:
        path.sp = path.fp;
        [[fallthrough]];
      case Effect::pop_fp:
        path.pop_fp();
        return true;
      case Effect::branch:
      case Effect::jump:
      case Effect::jump_through_pointer:
        fork(path, target_of(instruction, path.pc));
        return instruction.effect == Effect::branch;
      default:
        return instruction.effect != Effect::ret && instruction.effect != Effect::dead_end;
    }
  }

  target::Memory& memory_;
  size_t instructions_left_ = max_instructions;
  size_t path_count_ = 0;
  /// Bare storage, since a search uses few of them.
  union {
    Path paths_[max_branches];
  };
};

/// Runs on to a return. A path that overruns a call that never returns arrives in the next function
/// with the stack aligned for a call, and so shows itself by returning from a misaligned slot.
std::optional<FrameLayout> from_epilogue(Explorer& explorer, target::Memory& memory,
                                         const Path& at) {
  const std::optional<Path> found = explorer.search(at, [&](const Path& path, Effect effect) {
    uint64_t caller = 0;
    return effect == Effect::ret && path.sp >= at.sp && path.sp % 16 == word_size &&
           memory.read_word(path.sp, caller) && is_return_address(x86, memory, caller);
  });
  if (!found) return std::nullopt;
  return FrameLayout{found->sp, found->fp_popped_from};
}

/// Tries each word of the stack as the return address. It is the one if the function that was
/// called there gets to this very pc with this very sp, which no stale word can achieve.
std::optional<FrameLayout> from_prologue(Explorer& explorer, target::Memory& memory,
                                         const Path& at) {
  for (Address slot = at.sp; slot - at.sp < max_searched_size; slot += word_size) {
    uint64_t caller = 0;
    if (!memory.read_word(slot, caller)) break;
    const Address callee =
        follows_call(x86, memory, caller) == true ? explorer.callee_before(caller) : 0;
    if (callee == 0) continue;
    const std::optional<Path> found =
        explorer.search({callee, slot, 0}, [&](const Path& path, Effect) {
          return path.pc == at.pc &&
                 (path.sp != 0 ? path.sp == at.sp : path.fp != 0 && path.fp == at.fp);
        });
    if (found) return FrameLayout{slot, found->fp_pushed_at};
  }
  return std::nullopt;
}

}  // namespace

std::optional<FrameLayout> analyze_code(target::Memory& memory, Address pc, Address sp,
                                        Address fp) {
  constexpr size_t stack_size = size_t{60} << 10;
  std::optional<FrameLayout> layout;
  static_cast<void>(arch::run_on_private_stack(stack_size, [&] {
    Explorer explorer(memory);
    layout = from_epilogue(explorer, memory, {pc, sp, fp});
    explorer.refill();
    if (!layout) layout = from_prologue(explorer, memory, {pc, sp, fp});
  }));
  return layout;
}

}  // namespace unspool::unwind
