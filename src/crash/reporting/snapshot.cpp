#include "crash/reporting/snapshot.hpp"

#include <algorithm>

#include "crash/annotations.hpp"
#include "crash/reporting/uncaught_exception.hpp"
#include "crash/signals.hpp"
#include "process/local/local_memory.hpp"
#include "report/annotation_reader.hpp"

namespace unspool::crash {

void Snapshot::keep_values(resolve::ValueLevel level, bool stays_stopped, bool saves_stacks) {
  builder_.keep_values(level, stays_stopped ? &still_memory_ : nullptr);
  builder_.copy_stacks_later();
  if (saves_stacks) builder_.save_stacks();
}

void Snapshot::keep_memory(Guard& guard, Milliseconds deadline) {
  const auto run_guarded = [&](FunctionRef<void()> work) { return guard.attempt(deadline, work); };
  builder_.copy_stacks(process_, run_guarded);
  builder_.record_pointed_to(process_, debug_files_.symbolizer, run_guarded);
}

void Snapshot::read_annotations(Guard& guard, Milliseconds deadline) {
  report::AnnotationReader annotations(process_);
  const Status read = guard.attempt(deadline, [&] {
    annotations.find_roots();
    // Without /proc, its module may not be listed.
    annotations.add_root(own_annotation_root());
    annotations.read_all(builder_);
    builder_.set_command_line(process_);
  });
  if (!read) warn("annotations may be missing", read.error());
}

void Snapshot::take(Guard& guard, Milliseconds deadline, const StoppedThread& self,
                    std::span<const RollCall::Member> others) {
  builder_.facts().process_name = self.name;
  builder_.facts().time = static_cast<uint64_t>(now(CLOCK_REALTIME) / 1000);

  // What matters most takes its memory first, in case there is little.
  builder_.reserve();
  Status listed = guard.attempt(deadline - (deadline - now()) / 2, [&] {
    has_all_modules_ = process_.list_modules() && !process_.modules().modules().empty();
  });
  add_thread(guard, deadline, self.thread, &self);
  for (const bool crashed : {true, false}) {
    for (const RollCall::Member& member : others) {
      if (crashed == (member.answer != nullptr && member.answer->crash != nullptr)) {
        add_thread(guard, deadline, member.thread, member.answer);
      }
    }
  }
  if (self.crash == nullptr) std::ranges::sort(builder_.threads(), {}, &report::Thread::id);
  if (lacks_threads_) builder_.warn_without_copy("some threads are left out: out of memory");

  // The walks may have used up their time, and are worth little without the modules.
  constexpr Milliseconds least_time = 100;
  const Status completed =
      guard.attempt(std::max(deadline, now() + least_time), [&] { list_modules_in_traces(); });
  if (listed) listed = completed;
  if (!listed) warn("the list of modules is incomplete", listed.error());
  builder_.add_interpreted_calls(
      unwinder_, [&](FunctionRef<void()> work) { return guard.attempt(deadline, work); });
  builder_.set_process(unwinder_);
}

void Snapshot::add_handler_fault(Guard& guard, Milliseconds deadline, const StoppedThread& fault) {
  if (builder_.threads().empty()) return;
  report::Thread thread = builder_.threads()[0];
  thread.registers = arch::registers_from_context(fault.context);
  walk(guard, deadline, *thread.registers, thread, {.context = to_address(fault.context)});
  if (thread.trace.size() <= builder_.threads()[0].trace.size()) return;
  builder_.threads()[0] = thread;
  FixedString<256> words;
  report::print_cause(words, describe_crash(fault, thread));
  warn("the program's handler then faulted, at frame #0", {ErrorKind::system, words.c_str()});
}

void Snapshot::explain(Guard& guard, Milliseconds deadline, bool is_to_be_saved) {
  // Half of the time each, since the program's `what()` may never return.
  const Status found = guard.attempt(deadline - (deadline - now()) / 2, [&] {
    builder_.waits().finish(process_, builder_.threads().span());
  });
  if (!found) warn("what the threads wait for is incomplete", found.error());
  if (own_cause_ == nullptr || builder_.threads().empty()) return;
  report::Thread& thread = builder_.threads()[0];
  if (is_to_be_saved)
    static_cast<void>(guard.attempt(deadline, [&] { builder_.find_functions(unwinder_, thread); }));
  if (!own_cause_->is_own_abort()) return;
  const Status status = guard.attempt(deadline, [&] {
    builder_.add_abort_message(process_, thread, *own_cause_);
    find_uncaught_exception(process_, thread, *own_cause_, builder_.arena());
  });
  if (!status) warn("the reason for the abort is incomplete", status.error());
}

void Snapshot::add_thread(Guard& guard, Milliseconds deadline, int id,
                          const StoppedThread* answer) {
  if (lacks_threads_) return;
  report::Thread thread{.id = id};
  if (answer != nullptr) {
    thread.name = builder_.keep(answer->name);
    thread.registers = arch::registers_from_context(answer->context);
    walk(guard, deadline, *thread.registers, thread, {.context = to_address(answer->context)});
    static_cast<void>(guard.attempt(deadline, [&] {
      builder_.waits().note_stopped(unwinder_.walker(), thread, {.seen = calls_.of(id)});
    }));
    if (answer->crash != nullptr) {
      report::Cause* cause = builder_.set_cause(thread, describe_crash(*answer, thread));
      if (builder_.threads().empty()) own_cause_ = cause;
    }
  } else {
    process::Tasks tasks;
    std::string_view name;
    if (!tasks.open(process::Module::this_process) || process::is_dead(tasks.state(id, &name)))
      return;
    thread.name = builder_.keep(name);
    thread.problem = "the thread did not answer our signal";
    if (const std::optional<process::SleepingCall> call = tasks.sleeping_call(id)) {
      arch::Registers registers{};
      registers[arch::host.sp] = call->sp;
      registers[arch::host.pc] = call->pc;
      thread.problem = "the thread did not answer our signal, so frames may be missing";
      walk(guard, deadline, registers, thread, {.are_registers_doubtful = true});
      // It may wake and change its stack at any time.
      thread.frame_registers = {};
      static_cast<void>(guard.attempt(
          deadline, [&] { builder_.waits().note_sleeping(unwinder_.walker(), thread, *call); }));
    }
  }
  lacks_threads_ |= !builder_.add_thread(thread);
}

report::Cause Snapshot::describe_crash(const StoppedThread& answer, const report::Thread& thread) {
  report::Cause cause = builder_.describe_signal(
      process_, thread, *answer.crash,
      {.sp_is_readable = process::is_readable((*thread.registers)[arch::host.sp]),
       .access = arch::fault_access(answer.context)});
  if (has_lost_details(*answer.crash)) cause.sender.reset();
  return cause;
}

void Snapshot::walk(Guard& guard, Milliseconds deadline, const arch::Registers& registers,
                    report::Thread& thread, const report::WalkStart& start) {
  builder_.walk(unwinder_, unwind::Frame::interrupted(arch::host, registers), thread, start,
                [&](FunctionRef<void()> work) { return guard.attempt(deadline, work); });
}

void Snapshot::list_modules_in_traces() {
  if (has_all_modules_) return;
  // Without /proc, the loader still knows the modules that matter.
  for (const report::Thread& thread : builder_.threads()) {
    for (const unwind::TraceEntry& entry : thread.trace)
      process_.add_module_at(entry.address.for_lookup());
  }
}

}  // namespace unspool::crash
