#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "arch/registers.hpp"
#include "process/module.hpp"
#include "report/annotation.hpp"
#include "report/cause.hpp"
#include "report/waits/wait.hpp"
#include "resolve/module_resolver.hpp"
#include "unwind/trace.hpp"

// What a crash, a live process, a core and a saved report all become: addresses, not yet names.
// It borrows all its text and arrays.

namespace unspool::report {

/// Frames that were walked and not kept, from the middle of a very deep stack.
struct Gap {
  /// The index in the trace of the first frame after the gap.
  size_t index = 0;
  uint64_t count = 0;

  bool operator==(const Gap&) const = default;
};

/// One thread of a report, with its trace.
struct Thread {
  int id = 0;
  /// Empty if unknown, as in a core.
  std::string_view name;
  /// Null unless this thread crashed.
  const Cause* cause = nullptr;
  std::optional<arch::Registers> registers;
  /// Where its thread-local storage is; 0 if that was not needed.
  Address thread_pointer = 0;
  /// Innermost first.
  unwind::Trace trace;
  Gap gap;
  /// Where the innermost two frames end on the stack; 0 if unknown.
  Address inner_frames_end = 0;
  unwind::StopReason stop = unwind::StopReason::end_of_stack;
  /// Why the trace is missing or partial where `stop` cannot say it, in lower case, such as "the
  /// thread is stuck in the kernel". It is printed in place of `stop`.
  std::string_view problem;
  /// The number of an `InterpretedRun` with the calls whose native frames the walk has not reached,
  /// or 0.
  uint32_t interpreted_beyond = 0;
  /// The name of the interpreter's lock that it holds, such as "GIL"; else empty.
  std::string_view interpreter_lock;
  /// Null unless it sleeps in a system call.
  const Wait* wait = nullptr;
  /// Where the exception that it has died of was first thrown, if that was elsewhere.
  unwind::Trace throw_site;
  /// The part of its stack from the last interrupted frame to the last of all.
  AddressRange extent;
  /// These two are empty in a report without values.
  unwind::RegisterLog frame_registers;
  std::span<const resolve::KeptBytes> stack_copies;
  Annotations annotations;

  resolve::Stack stack() const { return {trace, frame_registers, stack_copies}; }
};

/// A process at one moment: its threads' traces, and the modules by which to name them.
struct Report {
  int process_id = 0;
  std::string_view process_name;
  /// The arguments, from the program's name on; empty if unknown.
  std::span<const std::string_view> command_line;
  Annotations annotations;
  const arch::Architecture* architecture = nullptr;
  /// Seconds since 1970; 0 if unknown.
  uint64_t time = 0;
  /// In the order to print them, so the thread that crashed first comes first.
  std::span<const Thread> threads;
  /// In order of address.
  std::span<const process::Module> modules;
  /// Where the functions on the crashed thread's stack lie, in order of address. They show a
  /// recursion to a reader who lacks the files.
  std::span<const AddressRange> functions;
  /// What the traces' numbers of interpreted runs stand for; null if they have none.
  const process::InterpretedCalls* interpreted = nullptr;
  /// As in `Process`.
  int proc_id = process::Module::no_process;
  resolve::ValueLevel values = resolve::ValueLevel::none;
  /// These two are as in `ValueSource`.
  process::Memory* memory = nullptr;
  bool is_memory_whole = false;
  /// Whether its JSON has the threads' `frame_registers` and `stack_copies`.
  bool saves_stacks = false;
  /// Whether the source, a core file, was cut short.
  bool truncated = false;
  /// In lower case, with no "warning:" before them.
  std::span<const std::string_view> warnings;

  /// All that a reader is warned of: that the source is `truncated`, and then the `warnings`.
  size_t warning_count() const { return warnings.size() + (truncated ? 1 : 0); }
  std::string_view warning(size_t index) const {
    if (!truncated) return warnings[index];
    return index == 0 ? "the core file is truncated" : warnings[index - 1];
  }

  /// Why the process crashed; null if it did not.
  const Cause* cause() const { return threads.empty() ? nullptr : threads.front().cause; }

  /// What names this report's frames. Signal-safe.
  resolve::ModuleResolver resolver(symbolize::Symbolizer& symbolizer,
                                   RunGuarded run_guarded = run_unguarded,
                                   RunGuarded guard_values = run_unguarded) const {
    return {modules,     proc_id,     symbolizer,
            run_guarded, interpreted, {values, architecture, memory, is_memory_whole},
            guard_values};
  }

  /// Visits the address to look up for each frame that is in a module. Signal-safe.
  void for_each_frame_in_a_module(FunctionRef<void(size_t module, Address)> visit) const;
  /// Visits the index of each module that has a frame, once. Signal-safe.
  void for_each_module_with_frames(FunctionRef<void(size_t index)> visit) const;
  /// Visits the warnings that arise only when its frames are named. Signal-safe.
  void for_each_naming_warning(resolve::Resolver& names,
                               FunctionRef<void(std::string_view)> visit) const;
};

}  // namespace unspool::report
