#pragma once

#include <atomic>
#include <csignal>
#include <span>

#include "base/page_vector.hpp"
#include "crash/clock.hpp"
#include "process/local/this_process.hpp"

// Stops the other threads in a signal handler, where their stacks hold still. Signal-safe.

namespace unspool::crash {

/// A stopped thread's answer to the roll call: who and where it is. It lies on that thread's stack.
struct StoppedThread {
  int thread = 0;
  char name[16] = {};
  const void* context = nullptr;
  /// Null unless the thread has crashed too.
  const siginfo_t* crash = nullptr;
  /// Set by the caller of the roll, once that crash needs no report of its own.
  bool is_reported = false;
  /// Likewise, if the thread is to repeat the system call that being stopped has cut short.
  int64_t cut_call = -1;
  uint64_t first_argument = 0;

  StoppedThread* next = nullptr;
  Milliseconds resume_at = 0;
  std::atomic<int> is_dismissed{0};
};

/// Fills in the calling thread's ID and name.
void identify(StoppedThread& answer);

/// If a roll call is open, answers it and waits to be dismissed.
void answer_roll_call(StoppedThread& answer);

/// Signals every other thread, and holds each in its handler until `dismiss`. There may be only one
/// at a time.
class RollCall {
 public:
  explicit RollCall(process::ThisProcess& process) : process_(process) {}
  struct Member {
    int thread;
    /// Null if the thread did not answer.
    StoppedThread* answer;
  };

  /// Stops all other threads that answer before `deadline`. Fails if they cannot be listed, though
  /// after a crash those that answer at once are stopped even then.
  Status call(const StoppedThread& self, Milliseconds deadline, bool on_alternate_stacks);

  /// The other threads, in order of ID.
  std::span<const Member> members() const { return members_.span(); }

  /// Lets the threads go on once `delay` has passed. Must follow `call`, even one cut short.
  void dismiss(Milliseconds delay);

 private:
  Status summon_listed(Milliseconds deadline);
  void summon_unlisted(Milliseconds deadline);
  Result<size_t> summon_newcomers();
  void take_answers();
  void wait_for_answers(process::Tasks& tasks, Milliseconds deadline);
  Member* find(int thread, size_t among) const;
  void sort_members();

  process::ThisProcess& process_;
  PageVector<Member> members_;
  StoppedThread* newest_taken_ = nullptr;
  size_t answer_count_ = 0;
  bool is_crash_ = false;
  /// Whether the kernel has refused to send a summons.
  bool is_any_unreached_ = false;
};

}  // namespace unspool::crash
