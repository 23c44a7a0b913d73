#pragma once

#include "process/process.hpp"
#include "unwind/local_walk.hpp"
#include "unwind/tables/process_tables.hpp"
#include "unwind/tables/report_tables.hpp"

namespace unspool::unwind {

/// Turns the registers of a `Process`'s threads into traces. It joins the process's memory to its
/// unwind tables, and keeps the rules that it works out from one walk to the next. For one thread
/// at a time, and signal-safe if the process is.
class Unwinder {
 public:
  explicit Unwinder(process::Process& process) : Unwinder(process, process.memory()) {}
  /// `memory` is a filter in front of the process's.
  Unwinder(process::Process& process, process::Memory& memory)
      : process_(process), memory_(memory), tables_(process, memory) {}
  /// For a report, which looks further for tables.
  Unwinder(process::Process& process, FindDebugFile find_debug_file) : Unwinder(process) {
    report_tables_.emplace(process, usual_tables(), find_debug_file);
  }
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder() { rules_.release(); }

  /// Valid for one walk.
  Walker walker() {
    UnwindTables& tables = report_tables_ ? *report_tables_ : usual_tables();
    if (!is_local())
      return {process_.architecture(), memory_, tables, &rules_, process_.code_mask()};
    StackMemory& stack = stack_.emplace();
    return {arch::host, stack, tables, &rules_, process_.code_mask(), nullptr, &stack};
  }

  /// Must be called when a module in `range` is added, removed or given another file.
  void forget(AddressRange range) {
    tables_.forget(range);
    rules_.erase(range);
  }

  process::Process& process() { return process_; }
  ProcessTables& tables() { return tables_; }
  /// Null unless it is for a report.
  ReportTables* report_tables() { return report_tables_ ? &*report_tables_ : nullptr; }

 private:
  bool is_local() const { return process_.proc_id() == process::Module::this_process; }
  /// This process has its tables in memory, even if its files are gone.
  UnwindTables& usual_tables() {
    if (is_local()) return local_tables_;
    return tables_;
  }

  process::Process& process_;
  process::Memory& memory_;
  ProcessTables tables_;
  RuleCache rules_;
  LocalTables local_tables_;
  std::optional<ReportTables> report_tables_;
  std::optional<StackMemory> stack_;
};

}  // namespace unspool::unwind
