#pragma once

#include "process/interpreters/interpreter.hpp"
#include "process/interpreters/scattered_memory.hpp"
#include "process/module_set.hpp"

namespace unspool::process {

/// The interpreters in a process, and the calls that they are running. Signal-safe if the process
/// is; for one thread at a time.
class Interpreters {
 public:
  static constexpr size_t max_interpreters = 16;
  static constexpr size_t max_threads = size_t{1} << 16;
  /// Of one thread, and of all together between two surveys.
  static constexpr size_t max_calls = size_t{1} << 22;
  static constexpr size_t max_calls_in_all = size_t{1} << 24;

  explicit Interpreters(Memory& memory) : memory_(memory) {}

  /// Whether a file is called as an interpreter's usually is.
  static bool is_usual_name(std::string_view file_name);
  /// The `FindInterpreter` for every language.
  static Result<Interpreter*> find(const elf::Image& file, uint64_t bias, Memory& memory,
                                   Arena& arena);
  /// Adds any interpreter that a module holds, unless it is known.
  void look_in(ModuleSet& modules, size_t index);
  /// Drops those whose module is gone.
  void drop_unloaded(const ModuleSet& modules);
  bool empty() const { return found_.empty(); }

  /// Lists the interpreters' threads and reads all their calls, which then need less reading in a
  /// pause. It must come first, for each new `calls`.
  void survey(InterpretedCalls& calls);
  /// For a pause, after `forget_memory`: fetches again what the survey has read, and lists the
  /// threads.
  void catch_up();
  void forget_memory() { memory_.forget(); }

  /// Reads the calls of the thread that has this ID and stack pointer, for `take`.
  void begin_thread(int id, Address sp, InterpretedCalls& calls);
  /// The number of the run that belongs to the native frame which spans `frame` on the stack, or 0.
  uint32_t take(AddressRange frame, InterpretedCalls& calls);

  struct Rest {
    /// The number of the run of all calls that were not taken, or 0.
    uint32_t run = 0;
    std::string_view held_lock;
  };
  /// `is_whole` says that the walk has seen all the frames that the thread has.
  Rest end_thread(bool is_whole, InterpretedCalls& calls);

  /// Visits each reason, since the last survey, why calls are missing.
  void for_each_problem(FunctionRef<void(std::string_view)> visit) const;

 private:
  struct Found {
    Address module_start;
    elf::BuildId build_id;
    /// Null if it cannot be read.
    Interpreter* interpreter;
    Status problem;
    /// Of the last listing of its threads.
    Status list_problem;
  };
  struct Listed {
    InterpreterThread thread;
    size_t owner;
  };
  /// Where on the stack a thread's outermost run was.
  struct Sighting {
    Address on_stack;
    Listed listed;
  };
  struct Run {
    Address on_stack;
    /// Of its calls in `calls_`.
    size_t first;
    size_t count;
    /// The index in `candidates_`.
    size_t candidate;
    bool is_taken;
  };
  /// A listed thread that may be the one being walked.
  struct Candidate {
    bool has_its_id;
    bool has_calls;
    bool is_on_its_stack;
    std::string_view held_lock;
  };
  class Sink;

  void list_threads();
  Status read(const Listed& listed, InterpretedCalls& calls);
  void add_candidate(const Listed& listed, bool has_its_id, InterpretedCalls& calls);
  uint32_t join(std::span<const Run> runs, InterpretedCalls& calls);

  ScatteredMemory memory_;
  ScopedArena arena_;
  PageVector<Found> found_;
  /// In order of ID, and of address.
  PageVector<Listed> listed_;
  PageVector<Sighting> sightings_;
  size_t calls_read_ = 0;

  /// These are of the thread being walked. The runs are in order of address.
  PageVector<Candidate> candidates_;
  PageVector<Run> runs_;
  PageVector<const InterpretedCall*> calls_;
  PageVector<const InterpretedCall*> joined_;
};

}  // namespace unspool::process
