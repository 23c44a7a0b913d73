#include "crash/reporting/snapshot.hpp"

#include <algorithm>

#include "crash/reporting/abort_reason.hpp"
#include "crash/signals.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::crash {

void Snapshot::take(Guard& guard, Milliseconds deadline, const Answer& self,
                    std::span<const RollCall::Member> others) {
  report_.process_id = this_process_id();
  report_.process_name = self.name;
  report_.architecture = &arch::host;
  report_.time = static_cast<uint64_t>(now(CLOCK_REALTIME) / 1000);
  report_.proc_id = process::Module::this_process;

  // What matters most takes its memory first, in case there is little.
  static_cast<void>(warnings_.reserve(1));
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
  if (self.crash == nullptr) std::ranges::sort(threads_, {}, &report::Thread::id);
  report_.threads = threads_.span();
  if (lacks_threads_ && warnings_.push_back("some threads are left out: out of memory")) {
    report_.warnings = warnings_.span();
  }

  // The walks may have used up their time, and are worth little without the modules.
  constexpr Milliseconds least_time = 100;
  const Status completed =
      guard.attempt(std::max(deadline, now() + least_time), [&] { list_modules_in_traces(); });
  if (listed) listed = completed;
  if (!listed) warn("the list of modules is incomplete", listed.error());
  report_.modules = process_.modules().modules();
  if (!process_.name().empty()) report_.process_name = process_.name();
}

void Snapshot::add_handler_fault(Guard& guard, Milliseconds deadline, const Answer& fault) {
  if (threads_.empty()) return;
  report::Thread thread = threads_[0];
  thread.registers = arch::registers_from_context(fault.context);
  walk(guard, deadline, *thread.registers, thread);
  if (thread.trace.size() <= threads_[0].trace.size()) return;
  threads_[0] = thread;
  FixedString<256> words;
  report::print_cause(words, describe_crash(fault, thread));
  warn("the program's handler then faulted, at frame #0", {ErrorKind::system, words.c_str()});
}

void Snapshot::explain(Guard& guard, Milliseconds deadline) {
  if (!own_cause_ || own_cause_->signal != SIGABRT || own_cause_->sender) return;
  const Status status =
      guard.attempt(deadline, [&] { explain_abort(report_, *own_cause_, arena_); });
  if (!status) warn("the reason for the abort is incomplete", status.error());
}

void Snapshot::warn(std::string_view subject, const Error& error) {
  FixedString<256> text;
  text.text(subject).text(": ").text(error.message);
  const Result<std::string_view> copy = arena_.copy(text.view());
  if (copy && warnings_.push_back(*copy)) report_.warnings = warnings_.span();
}

void Snapshot::add_thread(Guard& guard, Milliseconds deadline, int id, const Answer* answer) {
  if (lacks_threads_) return;
  report::Thread thread{.id = id};
  if (answer != nullptr) {
    thread.name = arena_.copy(std::string_view(answer->name)).value_or({});
    thread.registers = arch::registers_from_context(answer->context);
    walk(guard, deadline, *thread.registers, thread);
    if (answer->crash != nullptr) {
      const report::Cause described = describe_crash(*answer, thread);
      thread.cause = threads_.empty() ? &own_cause_.emplace(described)
                                      : arena_.create<report::Cause>(described);
    }
  } else {
    process::Tasks tasks;
    std::string_view name;
    if (!tasks.open(process::Module::this_process) || has_ended(tasks.state(id, &name))) return;
    thread.name = arena_.copy(name).value_or({});
    thread.problem = "the thread did not answer our signal";
    if (const std::optional<process::SleepingCall> call = tasks.sleeping_call(id)) {
      arch::Registers registers{};
      registers[arch::host.sp] = call->sp;
      registers[arch::host.pc] = call->pc;
      thread.problem = "the thread did not answer our signal, so frames may be missing";
      walk(guard, deadline, registers, thread);
    }
  }
  lacks_threads_ |= !threads_.push_back(thread);
}

report::Cause Snapshot::describe_crash(const Answer& answer, const report::Thread& thread) {
  const arch::Registers& registers = *thread.registers;
  const Address sp = registers[arch::host.sp];
  report::Cause cause = report::cause_of(
      *answer.crash, {report_.process_id, registers[arch::host.pc], sp, process::is_readable(sp),
                      thread.inner_frames_end, arch::fault_access(answer.context)});
  if (has_lost_details(*answer.crash)) cause.sender.reset();
  if (process::Tasks tasks; cause.sender > 0 && tasks.open(*cause.sender)) {
    std::string_view name;
    tasks.state(*cause.sender, &name);
    cause.sender_name = arena_.copy(name).value_or({});
  }
  return cause;
}

void Snapshot::walk(Guard& guard, Milliseconds deadline, const arch::Registers& registers,
                    report::Thread& thread) {
  bool has_begun = false;
  const Status status = guard.attempt(deadline, [&] {
    unwind::Frame frame = unwind::Frame::interrupted(arch::host, registers);
    thread.stop = unwinder_.walker().walk(frame, [&](const unwind::TraceEntry& entry) {
      has_begun = true;
      return traces_.add(entry, frame);
    });
  });
  if (!status) thread.problem = status.error().message;
  if (!has_begun) traces_.add({unwind::FrameAddress::interrupted_at(registers[arch::host.pc])}, {});
  traces_.finish(thread, arena_);
}

void Snapshot::list_modules_in_traces() {
  if (has_all_modules_) return;
  // Without /proc, the loader still knows the modules that matter.
  for (const report::Thread& thread : threads_) {
    for (const unwind::TraceEntry& entry : thread.trace)
      process_.add_module_at(entry.address.for_lookup());
  }
}

}  // namespace unspool::crash
