// The part of a snapshot during which the process is paused. It all runs in the tracing thread.

#include <algorithm>
#include <bitset>

#include "crash/signals.hpp"
#include "inspect/refusal.hpp"
#include "inspect/sampler.hpp"
#include "inspect/system_calls.hpp"
#include "process/module_identity.hpp"

namespace unspool::inspect {
namespace {

/// How long the threads that have stopped are kept waiting for one that has not.
constexpr crash::Milliseconds common_wait = 25;
/// How long we then wait by ourselves for one that is in the kernel, or is not given a processor.
constexpr crash::Milliseconds stuck_wait = 250;
constexpr crash::Milliseconds starved_wait = 2000;
/// A thread that has yet to stop can start another, and so on.
constexpr int max_rounds = 8;

}  // namespace

void Sampler::pause_and_walk() {
  watch_transfers();
  const crash::Milliseconds start = crash::now();
  size_t late = 0;
  for (int round = 1;; ++round) {
    stop_new_threads();
    late = collect_stops(crash::now() + common_wait);
    if (late != 0 || round == max_rounds || !add_new_threads()) break;
  }
  const auto is_stopped = [](const Member& member) {
    return member.state == Member::State::stopped;
  };
  if (std::ranges::none_of(members_, is_stopped)) reload_if_outdated();
  walk_stopped_threads();

  while (late != 0) {
    collect_stops(crash::now() + 1);
    walk_stopped_threads();
    const crash::Milliseconds waited = crash::now() - start;
    late = 0;
    for (size_t index = 0; index < members_.size(); ++index) {
      if (members_[index].state != Member::State::asked) continue;
      const char state = tasks_.state(builder_->threads()[index].id);
      if (waited >= (state == 'D' ? stuck_wait : starved_wait)) {
        give_up_on(index, state);
      } else {
        ++late;
      }
    }
  }
}

void Sampler::stop_new_threads() {
  // Those that are running come last, which shortens their pause.
  for (const bool was_asleep : {true, false}) {
    for (size_t index = 0; index < members_.size(); ++index) {
      Member& member = members_[index];
      if (member.state != Member::State::found || member.call.has_value() != was_asleep) continue;
      // At the last moment, since it may have gone into another call.
      look_again(index);
      if (member.state != Member::State::found || !seize(index)) continue;
      member.tracee.ask_to_stop();
      member.state = Member::State::asked;
    }
  }
}

bool Sampler::seize(size_t index) {
  Member& member = members_[index];
  if (is_tracer_already_ || member.tracee.seize()) return true;
  // In execve a thread, which may be ours by now, takes over the ID of the first one.
  report::Thread& thread = builder_->threads()[index];
  const Status seized = member.tracee.seize();
  const auto self = static_cast<uint64_t>(crash::this_thread_id());
  if (seized || tasks_.status_field(thread.id, "TracerPid") == self) return true;
  if (seized.error().code == ESRCH || process::is_dead(tasks_.state(thread.id))) {
    member.state = Member::State::gone;
    return false;
  }
  member.state = Member::State::settled;
  failure_ = explain_refusal(rights_over(process_.id(), thread.id));
  thread.problem = failure_.error().message;
  return false;
}

size_t Sampler::collect_stops(crash::Milliseconds deadline) {
  constexpr long longest_nap = 500'000;
  for (timespec nap{0, 10'000};; nap.tv_nsec = std::min(2 * nap.tv_nsec, longest_nap)) {
    size_t late = 0;
    for (size_t index = 0; index < members_.size(); ++index) {
      Member& member = members_[index];
      if (member.state != Member::State::asked) continue;
      report::Thread& thread = builder_->threads()[index];
      if (!member.tracee.has_stopped()) {
        const bool is_gone =
            nap.tv_nsec >= longest_nap / 4 && process::is_dead(tasks_.state(thread.id));
        if (is_gone) member.state = Member::State::gone;
        late += is_gone ? 0 : 1;
        continue;
      }
      member.state = Member::State::stopped;
      member.tracee.restart_call(tasks_, member.call);
      if (const Result<arch::Registers> registers = member.tracee.registers()) {
        thread.registers = *registers;
      } else {
        failure_ = registers.error();
        thread.problem = registers.error().message;
      }
    }
    if (late == 0 || crash::now() > deadline) return late;
    sys::call(SYS_nanosleep, &nap, nullptr);
  }
}

void Sampler::walk_stopped(const Member& member, report::Thread& thread) {
  // A call leaves no vector of x86-64 as it was, so a sleeper's are of no use.
  const bool needs_vectors = details_.values != resolve::ValueLevel::none &&
                             (!member.call || arch::host.preserved_vectors != 0);
  Tracee::VectorBuffer buffer;
  const arch::OtherRegisters others =
      member.tracee.other_registers(needs_vectors ? &buffer : nullptr);
  builder_->walk(unwinder_, unwind::Frame::interrupted(arch::host, *thread.registers), thread,
                 {others.vector_set});
  thread.annotations = annotations_.of_thread(member.inner_id, builder_->arena());
  // One that stops late counts for deadlocks too: it has run no code of its own since it was asked,
  // which was before any was walked.
  if (details_.has_context)
    builder_->waits().note_stopped(unwinder_.walker(), thread, {others.call_number, member.call});
}

void Sampler::walk_stopped_threads() {
  const auto is_stopped = [](const Member& member) {
    return member.state == Member::State::stopped;
  };
  const Member* first = std::ranges::find_if(members_, is_stopped);
  if (first == members_.end()) return;
  const auto walk_all = [&] {
    forget_memory();
    process_.interpreters().catch_up();
    process_.set_code_mask(first->tracee.code_mask());
    for (size_t index = 0; index < members_.size(); ++index) {
      report::Thread& thread = builder_->threads()[index];
      if (is_stopped(members_[index]) && thread.registers) walk_stopped(members_[index], thread);
    }
  };
  walk_all();
  if (reload_if_outdated()) walk_all();
  has_recorded_ = has_read_values_ || is_tracer_already_;
  if (has_recorded_) builder_->record_pointed_to(process_, debug_files_.symbolizer);

  // A thread that was running may take our processor once it is let go, so those come last.
  for (const bool was_asleep : {true, false}) {
    for (Member& member : members_) {
      if (!is_stopped(member) || member.call.has_value() != was_asleep) continue;
      if (!is_tracer_already_) member.tracee.detach();
      member.state = Member::State::settled;
    }
  }
}

void Sampler::give_up_on(size_t index, char state) {
  report::Thread& thread = builder_->threads()[index];
  members_[index].state = process::is_dead(state) ? Member::State::gone : Member::State::settled;
  if (const std::optional<process::SleepingCall> call = tasks_.sleeping_call(thread.id)) {
    forget_memory();
    builder_->walk(unwinder_, frame_of(*call), thread);
    thread.annotations = annotations_.of_thread(members_[index].inner_id, builder_->arena());
    if (details_.has_context) builder_->waits().note_sleeping(unwinder_.walker(), thread, *call);
    if (thread.stop == unwind::StopReason::end_of_stack) return;
  }
  thread.problem =
      state == 'D' ? "the thread is stuck in the kernel" : "the thread did not stop in time";
}

bool Sampler::are_modules_outdated() {
  const process::ModuleSet& modules = process_.modules();
  std::bitset<process::ModuleSet::max_modules> checked;
  for (const report::Thread& thread : builder_->threads()) {
    for (const unwind::TraceEntry& entry : thread.trace) {
      const Address address = entry.address.for_lookup();
      if (!process_.had_code_at(address)) return true;
      const std::optional<size_t> index = modules.index_at(address);
      if (!index || checked[*index]) continue;
      checked[*index] = true;
      if (!is_still_loaded(modules.modules()[*index], process_.memory())) return true;
    }
  }
  return false;
}

bool Sampler::reload_if_outdated() {
  if (!are_modules_outdated()) return false;
  const Result<int> thread = find_living_thread();
  if (!thread) return false;
  ++module_changes_;
  if (const Status loaded = list_modules(*thread); !loaded) failure_ = loaded;
  return true;
}

}  // namespace unspool::inspect
