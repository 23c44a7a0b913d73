#pragma once

#include "resolve/resolver.hpp"
#include "resolve/values/stack.hpp"
#include "symbolize/variables/variables.hpp"

namespace unspool::resolve {

class ModuleResolver;

/// What the evaluation of one variable goes by.
struct Evaluation {
  /// An argument may be what the caller was passed, and so on. These bound how far out that is
  /// followed, and how many calls are asked in all.
  static constexpr int max_callers = 24;
  static constexpr int max_calls = 256;

  ModuleResolver& resolver;
  const ValueSource& source;
  const Stack& stack;
  int callers_left = max_callers;
  int calls_left = max_calls;
};

/// Answers a location's questions for one frame of a stack, or for one of its tail calls. It gives
/// nothing that a later call may have overwritten. Signal-safe; for one thread at a time.
class FrameInputs final : public dwarf::LocationInputs {
 public:
  /// `hop` is 0 for the frame at `index` itself, and else counts its tail calls.
  FrameInputs(Evaluation& evaluation, size_t index, size_t hop);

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
  /// The call that this frame is making, if it leads straight to the start of `callee`.
  const symbolize::CallSite* call_of(const FrameInputs& callee);
  bool leads_to(const symbolize::CallSite& site, const FrameInputs& callee);

  Evaluation& evaluation_;
  size_t index_;
  size_t hop_;
  size_t hop_count_ = 0;
  ResolvedFrame code_{};
  const symbolize::Function* function_ = nullptr;
  /// These are for the variable that is being located.
  bool are_all_registers_kept_ = false;
  bool has_used_frame_base_ = false;
  bool is_finding_frame_base_ = false;
};

}  // namespace unspool::resolve
