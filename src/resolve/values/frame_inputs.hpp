#pragma once

#include "resolve/values/passed_arguments.hpp"
#include "resolve/values/stack.hpp"

namespace unspool::resolve {

class ModuleResolver;

/// What all evaluations of one resolver share.
struct ValueContext {
  /// What a frame has been passed. A stack's frames ask their callers for the same again and again.
  struct EntryValue {
    /// A hash of the stack, the frame and the argument.
    uint64_t question;
    uint64_t value;
    /// Null if it is known.
    const char* problem;
    bool depends_on_thread;
  };
  static constexpr size_t entry_value_count = 256;

  ModuleResolver& resolver;
  ValueSource source;
  PassedArguments passed;
  ScopedArena arena = {};
  /// By the binary's address.
  ConcurrentMap<std::optional<bool>> is_intact = {};
  std::span<EntryValue> entry_values = {};
};

/// The evaluation of one variable.
struct Evaluation {
  /// An argument may be what the caller was passed, and so on. These bound how far out that is
  /// followed, and how many calls are asked in all.
  static constexpr int max_callers = 24;
  static constexpr int max_calls = 256;

  ValueContext* context;
  const Stack* stack;
  int callers_left = max_callers;
  int calls_left = max_calls;
  bool has_met_limit = false;
  /// Whether it has asked for more than the trace tells.
  bool depends_on_thread = false;
};

/// Answers a location's questions for one frame of a stack, or for one of its tail calls. It gives
/// nothing that a later call may have overwritten. Signal-safe; for one thread at a time.
class FrameInputs final : public dwarf::LocationInputs {
 public:
  /// `hop` is 0 for the frame at `index` itself, and else counts its tail calls.
  FrameInputs(Evaluation& evaluation, size_t index, size_t hop);

  /// Starts the evaluation of a variable, in this stack or another with the same trace.
  void begin(const Stack& stack) { evaluation_ = {evaluation_.context, &stack}; }
  bool depends_on_thread() const { return evaluation_.depends_on_thread; }

  /// Null unless it is certain which function this is, and DWARF has locations for it.
  const symbolize::Function* function() const { return function_; }
  /// Where it is, for looking things up. This and all below need a function.
  FileAddress address() const { return code_.module->to_file(code_.entry.address.for_lookup()); }

  dwarf::Contents contents_of(const symbolize::Variable& variable);

  Result<uint64_t> read_register(uint64_t column) override;
  Status read_memory(Address address, std::span<uint8_t> out) override;
  Result<Address> frame_base() override;
  Result<Address> cfa() override;
  Result<uint64_t> entry_value(dwarf::ArgumentKey argument) override;
  Address to_process(FileAddress address) override { return address + code_.module->bias; }
  Result<uint64_t> indexed_constant(uint64_t index) override;
  Result<dwarf::NumberType> base_type(uint64_t unit_offset) override;

 private:
  bool is_interrupted() const {
    return code_.entry.address.kind == unwind::AddressKind::interrupted;
  }
  bool is_in_prologue() const;
  bool is_tracked_by_gcc(const symbolize::Variable& variable) const {
    return variable.range && function_->entry.place.unit->is_from_gcc();
  }
  bool may_count_from_sp();
  bool trusts_scratch_registers(const symbolize::Variable& variable);
  Result<uint64_t> ask_caller(dwarf::ArgumentKey argument);

  Evaluation& evaluation_;
  const ValueSource& source_;
  size_t index_;
  size_t hop_;
  size_t hop_count_ = 0;
  ResolvedFrame code_{};
  const symbolize::Function* function_ = nullptr;
  std::optional<bool> may_count_from_sp_;
  /// These are for the variable that is being located.
  const symbolize::Variable* variable_ = nullptr;
  bool has_used_frame_base_ = false;
  bool is_finding_frame_base_ = false;
};

}  // namespace unspool::resolve
