#include "unwind/guess/code_explorer.hpp"

namespace unspool::unwind::code_search {

// NOLINTNEXTLINE(misc-no-recursion): one level deep.
std::optional<Path> Explorer::search(const Path& start, Calls calls, Goal is_goal) {
  const size_t first = fork_count_;
  std::optional<Path> found;
  fork(first, 0, start);
  for (size_t index = first; !found && index < fork_count_; ++index) {
    for (Path path = forks_[index].path; instructions_left_ != 0;) {
      --instructions_left_;
      std::optional<Instruction> instruction = read(path.pc, Instruction::max_length);
      if (!instruction) break;
      // A sample lacks the pointers that the PLT jumps through.
      if (instruction->effect == Effect::jump_through_pointer &&
          target_of(*instruction, path.pc + instruction->length) == 0)
        instruction->effect = Effect::jump_elsewhere;
      if (is_goal(path, *instruction)) found = path;
      if (found || (calls != Calls::all && !can_pass(*instruction, path))) break;
      if (!execute(*instruction, path, first)) break;
    }
  }
  fork_count_ = first;
  return found;
}

// NOLINTNEXTLINE(misc-no-recursion)
bool Explorer::returns(Address function) {
  if (function == 0) return true;
  for (const Callee& known : std::span(callees_, std::min(callee_count_, max_callees))) {
    if (known.function == function) return known.returns;
  }
  constexpr Address slot = (Address{1} << 40) + word_size;
  const auto leaves = [](const Path& path, const Instruction& next) {
    return path.sp == slot && (next.effect == Effect::ret || next.effect == Effect::jump_elsewhere);
  };
  const bool result = search({function, slot, 0}, Calls::all, leaves).has_value();
  callees_[callee_count_++ % max_callees] = {function, result};
  return result;
}

Address Explorer::callee_before(Address address) {
  for (const size_t length : {5U, 6U}) {
    const std::optional<Instruction> call = read(address - length, length);
    if (!call || call->length != length || !call->is_call()) continue;
    // The end of a shorter call may look like one of these, to nowhere.
    const Address callee = target_of(*call, address);
    if (callee != 0 && read(callee, Instruction::max_length)) return callee;
  }
  return 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
bool Explorer::can_pass(const Instruction& next, const Path& path) {
  if (!next.is_call()) return true;
  if (path.sp != 0 && path.call_alignment && path.call_alignment != path.alignment()) return false;
  return returns(target_of(next, path.pc + next.length));
}

std::optional<Instruction> Explorer::read(Address pc, size_t size) {
  uint64_t words[2];
  const std::span code(reinterpret_cast<uint8_t*>(words), sizeof words);
  if (!memory_.read_word(pc, words[0]) || !memory_.read_word(pc + word_size, words[1])) {
    size_t readable = 0;
    while (readable != size && memory_.read(pc + readable, code.subspan(readable, 1))) ++readable;
    size = readable;
  }
  return arch::x86_64::decode_instruction(code.first(size));
}

Address Explorer::target_of(const Instruction& instruction, Address end) {
  if (instruction.effect == Effect::call_elsewhere) return 0;
  Address target = end + static_cast<uint64_t>(instruction.operand);
  const bool is_pointer = instruction.effect == Effect::call_through_pointer ||
                          instruction.effect == Effect::jump_through_pointer;
  return !is_pointer || memory_.read_word(target, target) ? target : 0;
}

bool Explorer::fork(size_t first, Address from, const Path& path) {
  const std::span known(forks_ + first, forks_ + fork_count_);
  if (fork_count_ == max_branches || std::ranges::find(known, from, &Fork::from) != known.end())
    return false;
  forks_[fork_count_++] = {from, path};
  return true;
}

bool Explorer::is_probing_loop(const Instruction& branch, Address target) {
  if (branch.operand >= 0 || branch.operand < -32) return false;
  const std::optional<Instruction> first = read(target, Instruction::max_length);
  return first && first->effect == Effect::add_to_sp && first->operand <= -4096;
}

bool Explorer::execute(const Instruction& instruction, Path& path, size_t first_fork) {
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

}  // namespace unspool::unwind::code_search
