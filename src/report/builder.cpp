#include "report/builder.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "process/tasks.hpp"
#include "report/values/shown_values.hpp"

namespace unspool::report {

void Builder::set_process(unwind::Unwinder& unwinder) {
  process::Process& process = unwinder.process();
  report_.process_id = process.id();
  report_.proc_id = process.proc_id();
  report_.architecture = &process.architecture();
  report_.modules = process.modules().modules();
  if (const std::string_view name = keep(process.name()); !name.empty())
    report_.process_name = name;
  warn_of_missing_files(process.modules());
  process.interpreters().for_each_problem([this](std::string_view text) { warn(text); });
  if (unwind::ReportTables* tables = unwinder.report_tables())
    add_generated_modules(tables->generated().modules());
}

void Builder::set_command_line(process::Process& process) {
  char buffer[4096];
  std::string_view text = keep(process.command_line(buffer));
  const bool is_padded = text.ends_with(std::string_view("\0\0\0", 3));
  const bool is_cut = text.size() == sizeof buffer && !is_padded;
  // A title leaves the rest of the room empty.
  if (is_padded) text = first_chars(text, text.find_last_not_of('\0') + 1);
  const auto words =
      arena_.array<std::string_view>(static_cast<size_t>(std::ranges::count(text, '\0')) + 2);
  if (!words) return;
  size_t count = 0;
  while (!text.empty()) (*words)[count++] = take_until(text, '\0');
  if (is_cut) (*words)[count++] = "...";
  report_.command_line = words->first(count);
}

void Builder::add_generated_modules(std::span<const process::Module> generated) {
  if (generated.empty()) return;
  const auto all = arena_.array<process::Module>(report_.modules.size() + generated.size());
  if (!all) return;
  const auto start_of = [](const process::Module& module) { return module.range.start; };
  std::ranges::merge(report_.modules, generated, all->begin(), {}, start_of, start_of);
  report_.modules = *all;
}

void Builder::warn_of_missing_files(const process::ModuleSet& modules) {
  const auto is_missing = [&](size_t index) {
    return modules.is_used(index) && !modules.file_problem(index);
  };
  size_t first = 0;
  while (first < report_.modules.size() && !is_missing(first)) ++first;
  if (first == report_.modules.size()) return;
  report().for_each_module_with_frames([&](size_t index) {
    if (!is_missing(index)) return;
    const process::Module& module = report_.modules[index];
    FixedString<PATH_MAX + 256> text;
    text.text(module.path).text(": ").text(modules.file_problem(index).error().message);
    if (!module.build_id.empty())
      text.text("; wanted build ID ").hex_bytes(module.build_id.bytes());
    warn(text.view());
  });
}

void Builder::keep_values(resolve::ValueLevel level, process::Memory* still_memory) {
  report_.values = level;
  report_.is_memory_whole = still_memory != nullptr;
  report_.memory = still_memory != nullptr ? still_memory : &recorded_;
}

void Builder::record_pointed_to(process::Process& process, symbolize::Symbolizer& symbolizer,
                                RunGuarded run_guarded) {
  if (report_.values != resolve::ValueLevel::locals || report_.is_memory_whole) return;
  Report so_far = report();
  so_far.modules = process.modules().modules();
  so_far.architecture = &process.architecture();
  resolve::ModuleResolver resolver = so_far.resolver(symbolizer, run_guarded, run_guarded);
  recorded_.record_from(&process.memory());
  for (const Thread& thread : threads_) read_all_values(so_far, resolver, thread);
  recorded_.record_from(nullptr);
}

void Builder::walk(unwind::Unwinder& unwinder, const unwind::Frame& frame, Thread& thread,
                   const WalkStart& start, RunGuarded run_guarded) {
  const bool has_values = report_.values != resolve::ValueLevel::none;
  if (!has_values && !report_.saves_stacks)
    return find_trace(unwinder, frame, thread, nullptr, run_guarded);
  process::Process& process = unwinder.process();
  const bool is_copied = needs_copies() && !copies_later_;
  // Memory that is fetched in bulk then has the whole of a short stack at hand.
  if (uint8_t first = 0; is_copied)
    static_cast<void>(
        process.memory().read_into(frame.sp - process.architecture().red_zone, first));
  find_trace(unwinder, frame, thread, &start, run_guarded);
  registers_.finish(thread, arena_);
  if (is_copied) copy_stack(process, thread, run_guarded);
}

void Builder::copy_stack(process::Process& process, Thread& thread, RunGuarded run_guarded) {
  static_cast<void>(
      run_guarded([&] { stacks_.copy(process.architecture(), process.memory(), thread, arena_); }));
}

void Builder::copy_stacks(process::Process& process, RunGuarded run_guarded) {
  if (!needs_copies()) return;
  for (Thread& thread : threads_) copy_stack(process, thread, run_guarded);
}

void Builder::find_trace(unwind::Unwinder& unwinder, unwind::Frame frame, Thread& thread,
                         const WalkStart* start, RunGuarded run_guarded) {
  const unwind::FrameAddress first = frame.address();
  const uint64_t steps_before = steps_;
  Address interrupted_sp = frame.sp;
  process::Interpreters& interpreters = unwinder.process().interpreters();
  const Status finished = run_guarded([&] {
    Address sp = frame.sp;
    bool is_uncalled = false;
    interpreters.begin_thread(thread.id, sp, interpreted_);
    const unwind::Walker walker = unwinder.walker();
    if (start != nullptr) registers_.begin(walker, frame, *start);
    thread.stop = walker.walk(frame, [&](unwind::TraceEntry entry) {
      // `frame` is the caller by now. A signal's frame may lead to another stack.
      const AddressRange extent{std::exchange(sp, frame.sp), frame.sp};
      if (start != nullptr) registers_.add(walker, frame, extent.start);
      if (frame.is_interrupted()) {
        interrupted_sp = frame.sp;
      } else if (!interpreters.empty()) {
        entry.interpreted = interpreters.take(extent, interpreted_);
      }
      is_uncalled = entry.address.kind == unwind::AddressKind::uncalled;
      ++steps_;
      return traces_.add(entry, frame) && steps_ < max_steps;
    });
    // A fiber's stack ends where the thread has switched to it.
    const bool is_whole = thread.stop == unwind::StopReason::end_of_stack && !is_uncalled;
    take_interpreted_rest(interpreters, is_whole, thread);
    if (start != nullptr) registers_.add_outer_frames(walker);
  });
  if (!finished) thread.problem = finished.error().message;
  if (steps_ == steps_before) traces_.add({first}, {});
  traces_.finish(thread, arena_);
  thread.extent = {interrupted_sp, std::max(interrupted_sp, frame.sp)};
}

void Builder::take_interpreted_rest(process::Interpreters& interpreters, bool is_whole,
                                    Thread& thread) {
  const process::Interpreters::Rest rest = interpreters.end_thread(is_whole, interpreted_);
  thread.interpreted_beyond = rest.run;
  thread.interpreter_lock = rest.held_lock;
}

void Builder::add_interpreted_calls(unwind::Unwinder& unwinder, RunGuarded run_guarded) {
  process::Process& process = unwinder.process();
  process::ModuleSet& modules = process.modules();
  process::Interpreters& interpreters = process.interpreters();
  const Status surveyed = run_guarded([&] {
    report_.modules = modules.modules();
    report().for_each_module_with_frames(
        [&](size_t index) { interpreters.look_in(modules, index); });
    // The walks may have ended before they came to it. Opening every file would take too long.
    const auto is_cut_short = [](const Thread& thread) {
      return thread.stop != unwind::StopReason::end_of_stack;
    };
    for (size_t index = 0; index < modules.modules().size(); ++index) {
      const std::string_view name = base_name(modules.modules()[index].path);
      if (process::Interpreters::is_usual_name(name) ||
          (name == process.name() && std::ranges::any_of(threads_, is_cut_short)))
        interpreters.look_in(modules, index);
    }
    interpreters.survey(interpreted_);
  });
  if (!surveyed || interpreters.empty()) return;

  for (Thread& thread : threads_) {
    if (!thread.registers) {
      static_cast<void>(run_guarded([&] {
        interpreters.begin_thread(thread.id, 0, interpreted_);
        take_interpreted_rest(interpreters, false, thread);
      }));
      continue;
    }
    Thread again = thread;
    find_trace(unwinder, unwind::Frame::interrupted(process.architecture(), *thread.registers),
               again, nullptr, run_guarded);
    if (again.problem != thread.problem ||
        again.trace.size() + again.gap.count != thread.trace.size() + thread.gap.count)
      continue;
    again.stop = thread.stop;
    thread = again;
  }
}

Status Builder::set_trace(Thread& thread, unwind::Trace trace) {
  UNSPOOL_TRY(copy, arena_.copy(trace));
  thread.trace = copy;
  return {};
}

Cause Builder::describe_signal(process::Process& process, const Thread& thread,
                               const siginfo_t& info, FaultSite site) {
  const arch::Registers registers = thread.registers.value_or(arch::Registers());
  site.process_id = process.id();
  site.pc = registers[process.architecture().pc];
  site.sp = registers[process.architecture().sp];
  site.inner_frames_end = thread.inner_frames_end;
  Cause cause = cause_of(info, site);
  if (cause.may_be_from_wild_pointer()) {
    process::Memory& memory = process.memory();
    uint8_t code[16];
    cause.wild_pointer = process.architecture().find_wild_pointer(
        {code, memory.fetch(site.pc, code)}, registers, cause.address,
        [&](Address address, uint64_t& word) { return memory.read_word(address, word); });
  }
  // The sender of a core's signal may be long gone, and another have its ID.
  if (process::Tasks tasks; cause.sender > 0 && process.proc_id() != process::Module::no_process &&
                            tasks.open(*cause.sender)) {
    std::string_view name;
    tasks.state(*cause.sender, &name);
    cause.sender_name = keep(name);
  }
  return cause;
}

Cause* Builder::set_cause(Thread& thread, const Cause& cause) {
  Cause* copy = first_cause_ ? arena_.create<Cause>(cause) : &first_cause_.emplace(cause);
  thread.cause = copy;
  return copy;
}

void Builder::find_functions(unwind::Unwinder& unwinder, const Thread& crashed) {
  PageVector<AddressRange> functions;
  int searches_left = 512;
  for (const unwind::TraceEntry& entry : crashed.trace) {
    const Address address = entry.address.for_lookup();
    const AddressRange* next = std::ranges::upper_bound(functions, address, {}, &AddressRange::end);
    if (next != functions.end() && next->contains(address)) continue;
    if (--searches_left < 0) break;
    if (unwind::FoundRow found; unwinder.walker().tables.find_row(address, found))
      static_cast<void>(
          functions.insert(static_cast<size_t>(next - functions.begin()), found.function));
  }
  report_.functions = arena_.copy(functions.span()).value_or({});
}

void Builder::add_abort_message(process::Process& process, const Thread& thread, Cause& cause) {
  if (!cause.is_own_abort()) return;
  // glibc leaves its reason for debuggers: a pointer to a size and then the text.
  Address message = 0;
  for_each_runtime_symbol(
      process.modules(), thread.trace, [&](std::string_view name, AddressRange place) {
        return name != "__abort_msg" || !process.memory().read_word(place.start, message);
      });
  if (message == 0) return;
  uint8_t buffer[4096];
  const std::string_view text =
      as_text({buffer, process.memory().fetch(message + sizeof(unsigned), buffer)});
  cause.abort_message = keep(first_chars(text, text.find('\0')));
}

void Builder::warn(std::string_view text) {
  if (const std::string_view copy = keep(text); copy.size() == text.size()) warn_without_copy(copy);
}

void Builder::warn(std::string_view subject, const Error& error) {
  FixedString<256> text;
  text.text(subject).text(": ").text(error.message);
  warn(text.view());
}

void for_each_runtime_symbol(process::ModuleSet& modules, unwind::Trace trace,
                             FunctionRef<bool(std::string_view, AddressRange)> visit) {
  std::array<std::optional<size_t>, runtime_frames> indexes;
  bool goes_on = true;
  for (size_t depth = 0; goes_on && depth < std::min(trace.size(), runtime_frames); ++depth) {
    const std::optional<size_t> index = modules.index_at(trace[depth].address.for_lookup());
    if (!index || std::ranges::count(indexes, index) != 0) continue;
    indexes[depth] = index;
    modules.for_each_symbol(*index, [&](std::string_view name, AddressRange place) {
      return goes_on = visit(name, place);
    });
  }
}

}  // namespace unspool::report
