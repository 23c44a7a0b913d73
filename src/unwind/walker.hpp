#pragma once

#include <optional>

#include "process/memory.hpp"
#include "unwind/frame.hpp"
#include "unwind/rule_cache.hpp"
#include "unwind/step.hpp"
#include "unwind/tables/tables.hpp"
#include "unwind/wide_rule.hpp"

namespace unspool::unwind {

class StackMemory;
struct FrameLayout;

/// The registers of a stopped thread, for a caller who would rather not read them all at once.
class ThreadRegisters {
 public:
  virtual bool read(size_t slot, uint64_t& value) = 0;

 protected:
  ~ThreadRegisters() = default;
};

/// How to get from one address to its caller.
struct Plan {
  /// Set for the usual kinds of frame; otherwise `found.row` is interpreted.
  std::optional<WideRule> rule;
  FoundRow found;
};

/// Steps from a frame to its caller, by the unwind tables or, where there are none, by a guess.
/// This one type serves any architecture, memory and tables. It holds no state and is cheap to
/// make. It is as thread-safe and signal-safe as what it is given.
struct Walker {
  const arch::Architecture& architecture;
  process::Memory& memory;
  UnwindTables& tables;
  /// Where it keeps its rules, as `CachedRule`s; may be null.
  RuleCache* cache = nullptr;
  uint64_t code_mask = architecture.default_code_mask;
  /// Needed only for `Location::Kind::thread_register`.
  ThreadRegisters* thread = nullptr;
  /// `memory` again, if it is this process's.
  StackMemory* stack = nullptr;

  /// Moves `frame` to its caller, or says why the walk ends.
  Step step(Frame& frame) const;

  /// Visits `frame` and each of its callers.
  StopReason walk(Frame& frame, TraceVisitor visit) const;

  /// Steps by a row of the caller's choice.
  Step step_by_row(Frame& frame, const dwarf::Row& row) const;

  /// Whether the frame is that of the trampoline to which a signal handler returns.
  bool is_signal_frame(const Frame& frame) const;

  /// Works out how to step from `address`, from the tables and the code and not from the cache.
  /// `ErrorKind::not_found` calls for a guess.
  Status plan(FrameAddress address, Plan& plan) const;

  /// The rule for an address; null if the cache has none that holds.
  const WideRule* cached_rule(RuleCache::Key key) const;

  /// The value of a register that is kept there. `ErrorKind::not_found` if the location is unknown,
  /// `ErrorKind::unreadable` if reading fails.
  Result<uint64_t> read(Location location) const;

 private:
  /// What a step has found out about the caller.
  struct Caller {
    FrameAddress address;
    Address sp;
    /// A step that reads nothing from the stack could go on for ever.
    bool is_read_from_stack = true;
    bool is_guess = false;
  };
  struct Lesson;
  /// What has passed for a return address. With a null one the frame is still the assembly's, whose
  /// tables tell of no pushes; a function's address has become a frame of its own.
  enum class PushedWord : uint8_t { null, function };

  static StopReason reason_for(const Error& error) {
    return error.kind == ErrorKind::unreadable ? StopReason::unreadable_memory
                                               : StopReason::bad_unwind_info;
  }

  void remember(RuleCache::Key key, const WideRule& rule, Lifetime lifetime) const;
  /// Reads the word in a slot whose address was counted from the register `base_slot`.
  bool read_slot(const Frame& frame, Address slot, uint8_t base_slot, uint64_t& word) const;
  bool is_return_address(Address pc) const;
  Step step_uncached(Frame& frame) const;
  Step step_by_tables(Frame& frame, bool& has_tables) const;
  Step step_by_rule(Frame& frame, const WideRule& rule) const;
  Step step_by_odd_rule(Frame& frame, const WideRule& rule) const;
  Step step_realigned(Frame& frame, const WideRule& rule) const;
  Step step_over_signal(Frame& frame) const;
  Step step_without_tables(Frame& frame, const WideRule* known) const;
  Step step_as_before(Frame& frame, const WideRule& analyzed) const;
  Step step_by_guess(Frame& frame, Lesson& learnt) const;
  Step step_past_pushed_word(Frame& frame, PushedWord word) const;
  Step step_by_analysis(Frame& frame, Lesson& learnt) const;
  Step step_by_layout(Frame& frame, const FrameLayout& layout, Address caller) const;
  Step step_out_of_leaf(Frame& frame) const;
  /// The caller in the frame record at `fp`, or 0 if there is no such record.
  Address recorded_caller(const Frame& frame, Address fp) const;
  Step step_by_frame_pointer(Frame& frame) const;
  Step step_by_frame_record(Frame& frame, Address fp, Address caller) const;
  /// Checks that the caller is progress, and moves the frame's pc and sp there.
  Step advance(Frame& frame, Caller caller) const;
};

}  // namespace unspool::unwind
