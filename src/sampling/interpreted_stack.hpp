#pragma once

#include <optional>

#include "process/interpreters/interpreter.hpp"
#include "process/local/local_memory.hpp"
#include "process/local/local_modules.hpp"
#include "sampling/store.hpp"

namespace unspool::sampling {

/// What is remembered of a thread from one sample to the next.
struct SampledThread {
  int id = 0;
  /// The ID with which it began. After a `fork`, an interpreter may still know it by that.
  int first_id = 0;
  /// Where an interpreter has had its state.
  process::InterpreterThread state;
  char name[sizeof(ThreadRecord::name)] = {};
};

/// Reads the interpreted calls of the calling thread while all others run on. Unlike
/// `process::Interpreters` it looks at no other thread, and copies no pages. Signal-safe; for one
/// thread at a time.
class InterpretedStack final : private process::CallSink {
 public:
  /// Of one thread. With more, a sample has none.
  static constexpr size_t max_calls = 8192;

  explicit InterpretedStack(Store& store) : store_(store) {}

  /// Looks for an interpreter in the module, if it is likely to have one.
  void look_in(const process::LocalModule& module, RecordId record);

  /// Comes first in each sample: reads the thread's calls from where they have been, and returns
  /// whether there are any.
  bool read_as_before(const SampledThread& thread);
  /// Otherwise: looks for them, if any of its frames is an interpreter's. They are damaged for a
  /// moment whenever it makes or leaves one.
  Status search(std::span<const PackedFrame> frames, SampledThread& thread);
  bool has_calls() const { return !runs_.empty(); }

  /// Visits, innermost first, the calls of the native frame that spans this part of the stack.
  void take(AddressRange frame, FunctionRef<void(PackedFrame)> visit);
  /// For another walk of the same stack.
  void rewind() { taken_runs_ = 0; }

 private:
  /// This process's memory, with one probe for each page in a sample.
  class ProbedPages final : public process::Memory {
   public:
    bool read(Address address, std::span<uint8_t> out) override;
    void forget() { pages_ = {}; }

   private:
    std::array<Address, 64> pages_{};
  };
  struct Searched {
    RecordId record;
    uint64_t bias;
    process::Interpreter* interpreter;
  };
  struct Run {
    Address on_stack;
    /// Of its calls in `records_`.
    size_t end;
  };
  struct Kept {
    const process::InterpretedCall* call;
    RecordId record;
  };

  process::Interpreter* running_in(std::span<const PackedFrame> frames);
  Status add(const process::InterpretedCall* call) override;
  Status end_run(Address on_stack) override;
  Status read_state(const process::InterpreterThread& state);

  Store& store_;
  ScopedArena arena_;
  ProbedPages memory_;
  std::array<Searched, 16> searched_{};
  size_t searched_count_ = 0;
  /// The one that has run last.
  process::Interpreter* interpreter_ = nullptr;
  uint64_t round_ = 0;

  /// These remember what earlier samples have read, and start afresh when they have grown large.
  std::optional<process::InterpretedCalls> calls_;
  std::array<Kept, 512> kept_{};

  PageVector<RecordId> records_;
  PageVector<Run> runs_;
  size_t taken_runs_ = 0;
};

}  // namespace unspool::sampling
