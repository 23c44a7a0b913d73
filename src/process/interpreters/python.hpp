#pragma once

#include "base/writer.hpp"
#include "process/interpreters/interpreter.hpp"
#include "process/interpreters/python_layout.hpp"

namespace unspool::process {

/// CPython, whose `_PyRuntime` is at `runtime`.
class Python final : public Interpreter {
 public:
  /// A longer name is cut short.
  static constexpr size_t max_name_size = 4096;
  /// Of the line tables that are read for one thread.
  static constexpr uint64_t max_line_bytes = uint64_t{64} << 20;

  Python(Address runtime, const PythonLayout& layout) : runtime_(runtime), at_(layout) {}

  Status for_each_thread(Memory& memory, ThreadVisitor visit) override;
  Status read_calls(Memory& memory, uint64_t round, const InterpreterThread& thread,
                    InterpretedCalls& calls, CallSink& sink) override;
  std::string_view held_lock(Memory& memory, const InterpreterThread& thread) override;

 private:
  /// What a place in some code has turned out to be, while the process stood still.
  struct Recent {
    uint64_t round;
    Address code;
    Address instruction;
    const InterpretedCall* call;
  };

  /// For 3.11: ends the run, and moves `c_frame` outwards, if the next frame is not its own.
  Status leave_c_frame(Memory& memory, Address next_frame, Address& c_frame, CallSink& sink) const;
  Status check_type(Memory& memory, Address code);
  Result<const InterpretedCall*> call_of(Memory& memory, uint64_t round, Bytes frame,
                                         InterpretedCalls& calls);
  Result<const InterpretedCall*> read_call(Memory& memory, Bytes frame, Address code,
                                           Address instruction, InterpretedCalls& calls);
  /// Folds in the contents of the string or bytes that a field points to.
  uint64_t mix_object(uint64_t hash, Memory& memory, Address field, uint64_t header_size) const;
  Result<uint32_t> find_line(Memory& memory, Address code, uint64_t instruction);
  Status read_string(Memory& memory, Address field, StringWriter& out) const;

  Address runtime_;
  PythonLayout at_;
  /// `PyCode_Type`, once it has been seen.
  Address code_type_ = 0;
  uint64_t line_bytes_left_ = 0;
  /// Threads have many of their calls in common.
  Recent recent_[256]{};
};

}  // namespace unspool::process
