#include "inspect/core_report.hpp"

#include "base/text.hpp"
#include "crash/reporting/uncaught_exception.hpp"
#include "crash/signals.hpp"
#include "inspect/stack_gathering.hpp"
#include "report/annotation_reader.hpp"

namespace unspool::inspect {
namespace {

/// For a core that gives the signal alone: from the kernel, and with no meaning for any signal.
constexpr int unknown_code = 127;

/// Whether the signal's default action is to dump core.
bool dumps_core(int signal) {
  return crash::is_fatal(signal) || signal == SIGQUIT || signal == SIGXCPU || signal == SIGXFSZ;
}

}  // namespace

Result<const report::Report*> CoreReport::read(const char* path, const char* program) {
  UNSPOOL_CHECK(core_.open(path, program));
  builder_.facts().truncated = core_.truncated();
  gather_stacks(core_);
  UNSPOOL_CHECK(walk_threads());
  builder_.add_interpreted_calls(unwinder_);
  builder_.waits().finish(core_, builder_.threads().span());
  find_cause();
  read_annotations();
  builder_.set_command_line(core_);
  if (core_.program() == nullptr)
    builder_.warn("the program's file was not found, and has to be named (--exe)");
  if (const Status damage = core_.damage(); !damage)
    builder_.warn("the core file was read in part", damage.error());
  warn_of_unchecked_files();
  builder_.set_process(unwinder_);
  return &builder_.report();
}

Status CoreReport::walk_threads() {
  const arch::Architecture& architecture = core_.architecture();
  for (const process::CoreThread& dumped : core_.notes().threads) {
    report::Thread thread{.id = dumped.id,
                          .registers = dumped.registers,
                          .thread_pointer = dumped.others.thread_pointer};
    builder_.walk(unwinder_, unwind::Frame::interrupted(architecture, dumped.registers), thread,
                  {dumped.others.vector_set});
    builder_.waits().note_stopped(unwinder_.walker(), thread, {dumped.others.call_number});
    if (core_.truncated() && thread.stop == unwind::StopReason::unreadable_memory) {
      thread.problem = "the core file is truncated, and lacks this part of the stack";
    }
    // A return address of zero would pass for the stack's proper end.
    if (thread.stop == unwind::StopReason::end_of_stack &&
        core_.dumped().is_blank({thread.extent.start, thread.extent.end + sys::min_page_size})) {
      thread.stop = unwind::StopReason::unreadable_memory;
      thread.problem =
          "the core has only zeros for this stack, as gcore writes after a guard region";
    }
    if (!builder_.add_thread(thread)) return out_of_memory;
  }
  return {};
}

void CoreReport::find_cause() {
  const process::CoreNotes& notes = core_.notes();
  const process::CoreThread& first = notes.threads[0];
  // gcore records the signal that stopped the process, which is no crash.
  if (!dumps_core(first.signal)) return;
  const bool has_details = notes.signal_info && notes.signal_info->si_signo == first.signal;
  siginfo_t info = has_details ? *notes.signal_info : siginfo_t{};
  if (!has_details) {
    info.si_signo = first.signal;
    info.si_code = first.signal == SIGABRT ? SI_TKILL : unknown_code;
    info.si_pid = core_.id();
  }
  report::Thread& thread = builder_.threads()[0];
  const report::Cause cause =
      info.si_code == unknown_code
          ? report::Cause{.signal = first.signal, .code = unknown_code}
          : builder_.describe_signal(core_, thread, info,
                                     {.sp_is_readable = is_on_stack(thread, info)});
  if (report::Cause* kept = builder_.set_cause(thread, cause)) {
    builder_.find_functions(unwinder_, thread);
    builder_.add_abort_message(core_, thread, *kept);
    crash::find_uncaught_exception(core_, thread, *kept, builder_.arena());
  }
}

void CoreReport::read_annotations() {
  report::AnnotationReader annotations(core_);
  annotations.find_roots();
  annotations.read_all(builder_);
}

bool CoreReport::is_on_stack(const report::Thread& thread, const siginfo_t& info) {
  const Address sp = core_.notes().threads[0].registers[core_.architecture().sp];
  const elf::Segment* stack = core_.dumped().segment_at(sp);
  if (stack == nullptr || (stack->flags & PF_W) == 0) return false;
  // A guard region inside a mapping has no segment of its own. It shows as a fault at an address
  // that is mapped, and yet is said not to be.
  const Address address = to_address(info.si_addr);
  if (info.si_signo != SIGSEGV || info.si_code != SEGV_MAPERR ||
      core_.dumped().segment_at(address) != stack) {
    return true;
  }
  const Address guard = align_down(address, sys::min_page_size);
  if (guard == align_down(sp, sys::min_page_size)) return false;
  // The guard may be wider, or be that of the next stack, with this thread's frames in between.
  // Zeros tell the two apart only if the core has the stack.
  return !thread.problem.empty() || !core_.dumped().is_blank({sp, guard});
}

void CoreReport::warn_of_unchecked_files() {
  process::ModuleSet& modules = core_.modules();
  FixedString<1024> text;
  for (size_t index = 0; index < modules.modules().size(); ++index) {
    const process::Module& module = modules.modules()[index];
    if (!module.build_id.empty() || !modules.is_used(index) || !modules.file_problem(index))
      continue;
    text.text(text.view().empty() ? "the core has no build ID to check these files by: " : ", ");
    text.text(base_name(module.path));
  }
  if (!text.view().empty()) builder_.warn(text.view());
}

}  // namespace unspool::inspect
