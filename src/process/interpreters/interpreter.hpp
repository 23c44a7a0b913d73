#pragma once

#include "base/function_ref.hpp"
#include "elf/image.hpp"
#include "process/interpreters/interpreted_calls.hpp"
#include "process/memory.hpp"

// What it takes to show another language's frames: a class, and a function that finds it, which
// interpreters.cpp lists. Both may only read memory, must trust none of it, and must be
// signal-safe.

namespace unspool::process {

/// What an interpreter keeps for one thread.
struct InterpreterThread {
  Address state = 0;
  /// As the interpreter has noted it, which need not be as we see it.
  int id = 0;
};

/// Takes a thread's calls, innermost first. After an error the reader must stop.
class CallSink {
 public:
  /// `call` comes from `InterpretedCalls`; null counts as being out of memory.
  virtual Status add(const InterpretedCall* call) = 0;
  /// Says which native frame has been running the calls since the last time: the one that holds
  /// this address on the stack.
  virtual Status end_run(Address on_stack) = 0;

 protected:
  ~CallSink() = default;
};

/// An interpreter in a process. Its errors are whole sentences for the report's warnings.
class Interpreter {
 public:
  using ThreadVisitor = FunctionRef<Status(const InterpreterThread&)>;

  virtual Status for_each_thread(Memory& memory, ThreadVisitor visit) = 0;
  /// `round` is not 0, and must differ from the last call's if the process has run since.
  virtual Status read_calls(Memory& memory, uint64_t round, const InterpreterThread& thread,
                            InterpretedCalls& calls, CallSink& sink) = 0;
  /// The name of the global lock that the thread holds; empty if it holds none.
  virtual std::string_view held_lock(Memory& memory, const InterpreterThread& thread) = 0;

 protected:
  ~Interpreter() = default;
};

/// Looks for an interpreter in the file of a module that has this bias. Null if there is none, and
/// an error if there is one that cannot be read.
using FindInterpreter = Result<Interpreter*> (*)(const elf::Image& file, uint64_t bias,
                                                 Memory& memory, Arena& arena);

Result<Interpreter*> find_python(const elf::Image& file, uint64_t bias, Memory& memory,
                                 Arena& arena);

}  // namespace unspool::process
