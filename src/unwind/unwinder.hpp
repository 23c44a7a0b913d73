#pragma once

#include "process/process.hpp"
#include "unwind/local_walk.hpp"
#include "unwind/tables/process_tables.hpp"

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
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder() { rules_.release(); }

  /// Valid for one walk.
  Walker walker() {
    // This process has its tables in memory, even if its files are gone, and rules that captures
    // share.
    if (process_.proc_id() == process::Module::this_process) return local_.emplace().walker();
    return {process_.architecture(), memory_, tables_, &rules_, process_.code_mask()};
  }

  /// Must be called when a module in `range` is added, removed or given another file.
  void forget(AddressRange range) {
    tables_.forget(range);
    rules_.erase(range);
  }

  ProcessTables& tables() { return tables_; }

 private:
  process::Process& process_;
  process::Memory& memory_;
  ProcessTables tables_;
  RuleCache rules_;
  std::optional<LocalWalk> local_;
};

}  // namespace unspool::unwind
