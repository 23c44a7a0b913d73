#pragma once

#include "base/function_ref.hpp"
#include "process/memory.hpp"
#include "unwind/guess/code_path.hpp"

// A bounded search through x86-64 code. Signal-safe; an explorer is for one thread at a time, and
// too large for a signal stack.

namespace unspool::unwind::code_search {

/// Says whether a search has found what it is after, given a path and its next instruction.
using Goal = FunctionRef<bool(const Path&, const Instruction&)>;

/// Which calls a path goes on after. What follows one that never returns is unrelated code.
enum class Calls : uint8_t { all, seen_to_return };

/// Follows every branch from a starting point, stepping over calls.
class Explorer {
 public:
  explicit Explorer(process::Memory& memory) : memory_(memory) {}

  /// The first path for which `is_goal` holds just before one of its instructions.
  std::optional<Path> search(const Path& start, Calls calls, Goal is_goal);

  /// Whether a function is seen to return, or to end in a jump to another. One that is unknown,
  /// being called through a register, is taken to.
  bool returns(Address function);

  /// The function that the instruction before `address` calls; 0 if that is unknown.
  Address callee_before(Address address);

 private:
  static constexpr size_t max_instructions = 8192;
  static constexpr size_t max_branches = 640;
  static constexpr size_t max_callees = 64;

  /// The other way at a branch, to be followed later.
  struct Fork {
    /// The end of the branch instruction.
    Address from;
    Path path;
  };

  struct Callee {
    Address function;
    bool returns;
  };

  /// Whether the path may go on through `next`. A callee that can return may still not do so here.
  /// The path is then in the next function, whose calls are out of alignment with the earlier ones.
  bool can_pass(const Instruction& next, const Path& path);

  std::optional<Instruction> read(Address pc, size_t size);

  /// Where a jump or call that ends at `end` leads; 0 if unknown.
  Address target_of(const Instruction& instruction, Address end);

  /// Keeps `path` to be followed later. False if the search that began at `first` has been at this
  /// branch, or has no room for it.
  bool fork(size_t first, Address from, const Path& path);

  /// Whether the branch closes a loop that makes a frame. A large one may be made a page at a time,
  /// by a loop whose rounds are not counted here.
  bool is_probing_loop(const Instruction& branch, Address target);

  /// Whether the path goes on to the next instruction.
  bool execute(const Instruction& instruction, Path& path, size_t first_fork);

  process::Memory& memory_;
  size_t instructions_left_ = max_instructions;
  size_t callee_count_ = 0;
  Callee callees_[max_callees];
  size_t fork_count_ = 0;
  /// Bare storage, since a search uses few of them. One inside another uses those after its.
  union {
    Fork forks_[max_branches];
  };
};

}  // namespace unspool::unwind::code_search
