#pragma once

#include "base/arena.hpp"
#include "base/page_vector.hpp"
#include "report/report.hpp"
#include "unwind/walker.hpp"

namespace unspool::report {

/// What is known of a thread besides the general registers of its first frame.
struct WalkStart {
  /// Its floating-point registers as ptrace and cores have them, or else its signal's `ucontext_t`.
  Bytes vector_set;
  Address context = 0;
  /// Whether the general registers, bar pc and sp, are only good enough to walk with.
  bool are_registers_doubtful = false;
};

/// Notes the registers of each frame that a walk passes, for the values of variables. Of a deep
/// stack it leaves out the middle. Signal-safe; for one thread at a time.
class RegisterKeeper {
 public:
  static constexpr uint32_t inner_frames = 1024;
  /// At least so many, and at most twice as many.
  static constexpr uint32_t outer_frames = 127;
  /// Once all logs together have this many changes, each further one has few frames.
  static constexpr size_t budget = size_t{1} << 20;

  void begin(const unwind::Walker& walker, const unwind::Frame& first, const WalkStart& start);
  /// Takes the frame that the walk has stepped to from one at `callee_sp`.
  void add(const unwind::Walker& walker, const unwind::Frame& caller, Address callee_sp) {
    if (++index_ < inner_limit_) return note(walker, caller, index_, callee_sp);
    if (index_ % outer_frames == 0 && inner_limit_ == inner_frames) mark(caller);
  }
  /// After the walk: goes over its last frames again.
  void add_outer_frames(const unwind::Walker& walker);

  /// Moves the log into the thread, which has its trace by now.
  void finish(Thread& thread, Arena& arena);

 private:
  struct Mark {
    unwind::Frame frame;
    uint32_t index;
  };

  void mark(const unwind::Frame& frame);
  void note(const unwind::Walker& walker, const unwind::Frame& frame, uint32_t index,
            Address callee_sp);
  void note_all(const unwind::Walker& walker, const unwind::Frame& frame, uint32_t index,
                const WalkStart& start);
  void note_general(const unwind::Walker& walker, const unwind::Frame& frame, uint32_t index);
  void note_vectors(const unwind::Walker& walker, uint32_t index, const WalkStart& start);
  void push(uint32_t index, uint64_t column, std::optional<uint64_t> value);

  PageVector<unwind::RegisterChange> changes_;
  bool has_memory_ = true;
  /// Those of the last frame that was noted.
  unwind::RegisterLocations noted_;
  uint32_t index_ = 0;
  uint32_t inner_limit_ = 0;
  std::optional<Mark> older_mark_;
  std::optional<Mark> newer_mark_;
  size_t kept_ = 0;
};

}  // namespace unspool::report
