// Walking threads without stopping them, where a stop would disturb the call that they are in.

#include <algorithm>

#include "inspect/sampler.hpp"
#include "inspect/system_calls.hpp"
#include "process/call_kinds.hpp"
#include "process/maps.hpp"
#include "unwind/guess/frame_pointer.hpp"

namespace unspool::inspect {
namespace {

/// A thread in the middle of a long write runs and sleeps by turns, and /proc shows its call only
/// while it sleeps. A running thread is watched for some rounds, and then taken to be computing.
/// Watching for long makes a profile count the computing before a write as part of it, so that is
/// for the first sample and for the threads that are known to block in such calls.
constexpr int few_rounds = 1;
constexpr int many_rounds = 8;
constexpr timespec time_between_rounds{0, 20'000};
/// How long we try to catch one asleep that has been seen in such a call.
constexpr crash::Milliseconds longest_watch = 20;

/// Such a sleep lasts only microseconds.
std::optional<process::SleepingCall> glimpse(process::Tasks& tasks, int thread) {
  constexpr int looks = 6;
  for (int look = 0; look < looks; ++look) {
    if (const auto call = tasks.sleeping_call(thread)) return call;
  }
  return std::nullopt;
}

/// Tells whether a thread has stayed in one call, so that its stack has not changed.
class Stay {
 public:
  Stay(process::Tasks& tasks, int thread, const process::SleepingCall& call)
      : tasks_(tasks), thread_(thread), call_(call) {
    if (process::counts_as_write(call.number)) writes_ = tasks.finished_writes(thread);
    if (!writes_) sleeps_ = count_sleeps();
  }

  bool has_begun() { return (writes_ || sleeps_) && glimpse(tasks_, thread_) == call_; }

  bool has_lasted() {
    // A write may wake and sleep any number of times.
    if (writes_) return tasks_.finished_writes(thread_) == writes_;
    return tasks_.sleeping_call(thread_) == call_ && count_sleeps() == sleeps_;
  }

 private:
  std::optional<uint64_t> count_sleeps() {
    return tasks_.status_field(thread_, "voluntary_ctxt_switches");
  }

  process::Tasks& tasks_;
  int thread_;
  process::SleepingCall call_;
  std::optional<uint64_t> writes_;
  std::optional<uint64_t> sleeps_;
};

}  // namespace

bool Sampler::is_left_asleep(const process::SleepingCall& call) {
  if (process::survives_stop(call.number)) return false;
  // Values need the registers that only a stop gives, and the kernel resumes a read of a pipe.
  if (details_.values == resolve::ValueLevel::none ||
      (call.number != SYS_read && call.number != SYS_readv))
    return true;
  FixedString<64> path;
  process::write_proc_folder(path, process_.proc_id())
      .text("fd/")
      .decimal(call.arguments[0] & UINT32_MAX);
  return !sys::is_pipe(path.c_str());
}

void Sampler::watch_transfers() {
  const crash::Milliseconds deadline = crash::now() + longest_watch;
  for (int round = 0; crash::now() < deadline; ++round) {
    const auto is_watched = [&](const Member& member, int when) {
      const int rounds = member.has_transferred || !has_sampled_ ? many_rounds : few_rounds;
      return member.state == Member::State::found && !member.needs_registers &&
             (member.call ? process::may_end_halfway(*member.call)
                          : member.may_stay_asleep && when < rounds);
    };
    bool is_any_left = false;
    bool may_nap = !has_sampled_ || round >= many_rounds;
    for (size_t index = 0; index < members_.size(); ++index) {
      if (!is_watched(members_[index], round)) continue;
      look_again(index);
      if (!is_watched(members_[index], round + 1)) continue;
      is_any_left = true;
      // One that shares our processor moves only while we nap, and then runs until it sleeps. If we
      // always napped, it would never be seen computing.
      may_nap |= members_[index].is_mostly_in_kernel;
    }
    if (!is_any_left) return;
    if (may_nap) sys::call(SYS_nanosleep, &time_between_rounds, nullptr);
  }
}

void Sampler::look_again(size_t index) {
  Member& member = members_[index];
  if (!member.may_stay_asleep) return;
  const std::optional<process::SleepingCall> call = glimpse(tasks_, builder_->threads()[index].id);
  if (!call || (member.needs_registers && call == member.call)) return;
  member.call = call;
  if (call->number >= 0 && is_left_asleep(*call)) walk_asleep(index);
}

void Sampler::walk_asleep(size_t index) {
  Member& member = members_[index];
  report::Thread walked = builder_->threads()[index];
  member.has_transferred |= process::may_end_halfway(*member.call);
  Stay stay(tasks_, walked.id, *member.call);
  if (!stay.has_begun()) return;
  forget_memory();
  const bool is_whole = walk_from_call(*member.call, walked);
  walked.annotations = annotations_.of_thread(member.inner_id, builder_->arena());
  if (!stay.has_lasted()) return;
  member.needs_registers = !is_whole;
  if (!is_whole) return;
  if (details_.has_context)
    builder_->waits().note_sleeping(unwinder_.walker(), walked, *member.call);
  builder_->threads()[index] = walked;
  member.state = Member::State::settled;
}

bool Sampler::walk_from_call(const process::SleepingCall& call, report::Thread& thread) {
  unwind::Frame frame = frame_of(call);
  builder_->walk(unwinder_, frame, thread);
  if (thread.stop == unwind::StopReason::end_of_stack) return true;

  const Sleeper* known = std::ranges::lower_bound(sleepers_, thread.id, {}, &Sleeper::id);
  if (known != sleepers_.end() && known->id == thread.id &&
      known->registers[arch::host.sp] == call.sp) {
    arch::Registers registers = known->registers;
    registers[arch::host.pc] = call.pc;
    builder_->walk(unwinder_, unwind::Frame::interrupted(arch::host, registers), thread,
                   {.are_registers_doubtful = true});
    if (hash_of(thread.trace) == known->trace_hash) return true;
  }

  const std::optional<Address> fp = unwind::infer_frame_pointer(unwinder_.walker(), frame);
  if (!fp) return false;
  frame.registers.set(arch::host.fp, {unwind::Location::Kind::value, *fp});
  builder_->walk(unwinder_, frame, thread);
  return thread.stop == unwind::StopReason::end_of_stack;
}

uint64_t Sampler::hash_of(unwind::Trace trace) {
  uint64_t hash = 0;
  for (const unwind::TraceEntry& entry : trace) hash = (hash ^ entry.address.value) * 0x100000001b3;
  return hash;
}

}  // namespace unspool::inspect
