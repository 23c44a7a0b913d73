// What a snapshot does while the process runs; sampler_*.cpp have the rest.

#include "inspect/sampler.hpp"

#include <algorithm>

#include "crash/reporting/uncaught_exception.hpp"
#include "crash/signals.hpp"
#include "inspect/refusal.hpp"
#include "inspect/system_calls.hpp"
#include "process/call_kinds.hpp"

namespace unspool::inspect {
namespace {

constexpr Error has_ended{ErrorKind::not_found, "the process has ended", ESRCH};

}  // namespace

Status Sampler::open(int id) {
  if (id <= 0 || !tasks_.open(id)) {
    if (id <= 0 || sys::call(SYS_kill, id, 0) == -ESRCH) return no_such_process;
    return Error{ErrorKind::system, "it is not in /proc, which is not mounted or has hidepid set",
                 EACCES};
  }
  const auto owner = static_cast<int>(tasks_.status_field(id, "Tgid").value_or(0));
  if (owner == 0 || !process_.open(owner)) return no_such_process;
  if (process_.id() == crash::this_process_id()) {
    return Error{ErrorKind::unsupported, "a process cannot trace itself", EINVAL};
  }
  UNSPOOL_TRY(thread, find_living_thread());
  if (const Status loaded = list_modules(thread); !loaded) {
    if (loaded.error().code == EACCES) return explain_refusal(rights_over(process_.id(), thread));
    return process::is_dead(tasks_.state(thread)) ? has_ended : loaded;
  }
  if (tasks_.status_field(thread, "Kthread") == 1U) {
    return Error{ErrorKind::unsupported, "it is a kernel thread: see its stack in /proc", EINVAL};
  }
  open_all_tables();
  return {};
}

Status Sampler::list_modules(int thread) {
  unwinder_.forget(all_addresses);
  has_new_modules_ = true;
  const Status status = process_.list_modules(thread);
  process_.interpreters().drop_unloaded(process_.modules());
  return status;
}

void Sampler::forget_memory() {
  process_.forget_memory();
  report_tables_.generated().distrust();
}

/// Reads what interpreters and JITs keep, so that only their changes are left for the pause.
void Sampler::read_runtimes() {
  forget_memory();
  unwind::GeneratedCode& generated = report_tables_.generated();
  if (std::exchange(has_new_modules_, false)) {
    process::ModuleSet& modules = process_.modules();
    for (size_t index = 0; index < modules.modules().size(); ++index)
      process_.interpreters().look_in(modules, index);
    if (process_.had_generated_code()) generated.find_sources();
    if (details_.has_context) annotations_.find_roots();
  }
  annotations_.find_threads();
  if (!generated.modules().empty()) ++module_changes_;
  generated.start_over();
  process_.interpreters().survey(builder_->interpreted_calls());
}

/// Does now what a walk would otherwise do during the pause, unless that takes long.
void Sampler::open_all_tables() {
  // Finding a file that was deleted takes a search of all the mappings.
  constexpr crash::Milliseconds longest_time = 100;
  const crash::Milliseconds deadline = crash::now() + longest_time;
  const size_t count = process_.modules().modules().size();
  for (size_t index = 0; index < count && crash::now() < deadline; ++index)
    unwinder_.tables().of_module(index);
}

/// The first thread may have exited, and then /proc has no memory or files for it.
Result<int> Sampler::find_living_thread() {
  int found = process::is_dead(tasks_.state(process_.id())) ? 0 : process_.id();
  const auto consider = [&](int thread) {
    if (found == 0 && !process::is_dead(tasks_.state(thread))) found = thread;
  };
  if (found == 0 && (!tasks_.for_each(consider) || found == 0)) return has_ended;
  return found;
}

Result<const report::Report*> Sampler::snapshot() {
  // During execve every thread that we have listed may end, though the process lives on.
  constexpr int max_attempts = 8;
  for (int attempt = 1;; ++attempt) {
    const Result<const report::Report*> report = try_snapshot();
    const bool has_better_tables = report_tables_.catch_up();
    // The first reading of values takes long, and is only to make the next quick.
    const bool was_rehearsal = report && details_.values == resolve::ValueLevel::locals &&
                               !std::exchange(has_read_values_, true);
    if ((report && !has_better_tables && !was_rehearsal) || attempt == max_attempts) return report;
    crash::sleep_until(crash::now() + 1);
  }
}

Result<const report::Report*> Sampler::try_snapshot() {
  UNSPOOL_CHECK(begin());
  add_new_threads();
  if (!has_sampled_) warm_up();
  const auto must_stop = [](const Member& member) { return member.state == Member::State::found; };
  if (std::ranges::any_of(members_, must_stop)) {
    report_tables_.hurry();
    UNSPOOL_CHECK(run_tracer(process_.id(), [this] { pause_and_walk(); }));
  } else {
    reload_if_outdated();
  }
  return finish();
}

Result<const report::Report*> Sampler::snapshot_as_tracer(int thread, const siginfo_t* crash) {
  is_tracer_already_ = true;
  has_crashed_ = crash != nullptr;
  UNSPOOL_CHECK(begin());
  add_new_threads();
  pause_and_walk();
  UNSPOOL_TRY(report, finish());
  if (crash == nullptr) return report;
  report::Thread* crashed = std::ranges::find(builder_->threads(), thread, &report::Thread::id);
  if (crashed == builder_->threads().end() || !crashed->registers) return has_ended;
  uint64_t word = 0;
  const bool sp_is_readable =
      process_.memory().read_word((*crashed->registers)[arch::host.sp], word);
  const report::Cause cause =
      builder_->describe_signal(process_, *crashed, *crash, {.sp_is_readable = sp_is_readable});
  if (report::Cause* kept = builder_->set_cause(*crashed, cause)) {
    builder_->find_functions(unwinder_, *crashed);
    builder_->add_abort_message(process_, *crashed, *kept);
    if (Tracee tracee(thread); tracee.has_stopped())
      crashed->thread_pointer = tracee.thread_pointer();
    crash::find_uncaught_exception(process_, *crashed, *kept, builder_->arena());
  }
  std::rotate(builder_->threads().begin(), crashed, crashed + 1);
  return &builder_->report();
}

Status Sampler::begin() {
  if (process::is_dead(tasks_.state(process_.proc_id()))) {
    UNSPOOL_TRY(thread, find_living_thread());
    ++module_changes_;
    UNSPOOL_CHECK(list_modules(thread));
  }
  members_.clear();
  failure_ = {};
  report::Report& facts = builder_.emplace().facts();
  facts.time = static_cast<uint64_t>(crash::now(CLOCK_REALTIME) / 1000);
  // In case it has ended by the time that the threads have been walked.
  facts.process_name = builder_->keep(process_.name());
  builder_->keep_values(details_.values, has_crashed_ ? &process_.memory() : nullptr);
  if (details_.saves_stacks) builder_->save_stacks();
  has_recorded_ = false;
  read_runtimes();
  return {};
}

Result<const report::Report*> Sampler::finish() {
  PageVector<report::Thread>& threads = builder_->threads();
  PageVector<Sleeper> sleepers;
  transferrers_.clear();
  size_t kept = 0;
  bool has_trace = false;
  bool is_alive = false;
  for (size_t index = 0; index < members_.size(); ++index) {
    const Member& member = members_[index];
    if (member.state == Member::State::gone) continue;
    is_alive = true;
    // It may have fallen asleep since it was listed.
    if (member.is_idle || (details_.only_running && member.call)) continue;
    const report::Thread& thread = threads[kept++] = threads[index];
    has_trace |= !thread.trace.empty();
    if (member.has_transferred) static_cast<void>(transferrers_.push_back(thread.id));
    if (!member.call || process::survives_stop(member.call->number)) continue;
    const Sleeper* known = std::ranges::lower_bound(sleepers_, thread.id, {}, &Sleeper::id);
    if (thread.registers) {
      static_cast<void>(sleepers.push_back({thread.id, *thread.registers, hash_of(thread.trace)}));
    } else if (known != sleepers_.end() && known->id == thread.id) {
      static_cast<void>(sleepers.push_back(*known));
    }
  }
  threads.truncate(kept);
  if (details_.only_running && kept == 0) builder_->warn("every thread is asleep, and so left out");
  std::ranges::sort(sleepers, {}, &Sleeper::id);
  sleepers_ = std::move(sleepers);
  std::ranges::sort(transferrers_);
  has_sampled_ = true;

  if (!has_trace) UNSPOOL_CHECK(failure_);
  if (!is_alive) return has_ended;
  if (!report_tables_.generated().modules().empty()) ++module_changes_;
  if (!has_recorded_) builder_->record_pointed_to(process_, debug_files_.symbolizer);
  builder_->waits().finish(process_, threads.span());
  builder_->set_process(unwinder_);
  if (details_.has_context) {
    builder_->set_command_line(process_);
    builder_->facts().annotations =
        annotations_.of_process(builder_->arena(), details_.annotations);
  }
  return &builder_->report();
}

bool Sampler::add_new_threads() {
  PageVector<report::Thread>& threads = builder_->threads();
  PageVector<int> known;
  for (const report::Thread& thread : threads) {
    if (!known.push_back(thread.id)) return false;
  }
  std::ranges::sort(known);

  static_cast<void>(process_.for_each_thread([&](const process::Thread& thread) {
    if (!std::ranges::binary_search(known, thread.id)) add_thread(thread.id);
  }));
  return threads.size() > known.size();
}

void Sampler::add_thread(int id) {
  const process::TaskSummary task = tasks_.summary(id);
  report::Thread thread{.id = id, .name = builder_->keep(task.name)};
  const bool is_asleep = task.state == 'S' || task.state == 'D';
  Member member{.tracee = Tracee(id),
                .may_stay_asleep = !has_crashed_ && (is_asleep || task.state == 'R'),
                .has_transferred = std::ranges::binary_search(transferrers_, id),
                .is_mostly_in_kernel = task.system_ticks >= 3 * task.user_ticks};
  if (annotations_.has_threads()) member.inner_id = tasks_.innermost_id(id);
  if (process::is_dead(task.state)) {
    member.state = Member::State::gone;
  } else if (details_.only_running && task.state != 'R') {
    member.state = Member::State::settled;
    member.is_idle = true;
  } else if (task.is_kernel_worker) {
    // A stop would fail the request that it is working on.
    member.state = Member::State::settled;
    thread.problem = "the thread runs only in the kernel";
  } else if (member.may_stay_asleep && is_asleep) {
    member.call = tasks_.sleeping_call(id);
  }
  if (!members_.reserve(members_.size() + 1) || !builder_->add_thread(thread) ||
      !members_.push_back(member)) {
    failure_ = out_of_memory;
    return;
  }
  // A thread in state D would keep all the others waiting.
  if (member.call && (task.state == 'D' || is_left_asleep(*member.call))) {
    walk_asleep(members_.size() - 1);
  }
}

/// Pages in the tables that the walks will need, and fills the cache of rules.
void Sampler::warm_up() {
  constexpr size_t most_threads = 32;
  const size_t stride = members_.size() / most_threads + 1;
  for (size_t index = 0; index < members_.size(); index += stride) {
    const Member& member = members_[index];
    if (member.state != Member::State::found || !member.call) continue;
    unwind::Frame frame = frame_of(*member.call);
    int frames_left = 256;
    unwinder_.walker().walk(frame, [&](const unwind::TraceEntry&) { return --frames_left > 0; });
  }
}

}  // namespace unspool::inspect
