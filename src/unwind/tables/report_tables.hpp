#pragma once

#include "base/concurrent_map.hpp"
#include "unwind/jit/generated_code.hpp"

namespace unspool::unwind {

/// Gives the separate debug file of a module, which must stay mapped.
using FindDebugFile = FunctionRef<Result<elf::Image>(const process::Module&)>;

/// The unwind tables for a report: the usual ones, and after them those that take too long to find
/// for a capture or a profiler's sample. These are the .debug_frame of separate debug files, and
/// `GeneratedCode`. Signal-safe if the process is; for one thread at a time.
class ReportTables final : public UnwindTables {
 public:
  /// Everything is borrowed.
  ReportTables(process::Process& process, UnwindTables& usual, FindDebugFile find_debug_file)
      : process_(process), usual_(usual), find_debug_file_(find_debug_file), generated_(process) {}

  Status find_row(Address address, FoundRow& found) override;
  bool is_module_code(Address address) override { return usual_.is_module_code(address); }
  Lifetime lifetime_without_row(Address address) override;

  GeneratedCode& generated() { return generated_; }

  /// For a process that is being kept waiting: until `catch_up`, no file is searched for.
  void hurry() { is_hurried_ = true; }
  /// Makes the searches that were left out meanwhile, and returns whether a walk may now get
  /// further.
  bool catch_up();

 private:
  /// Null while that would take a search and there is no time for one.
  const FileTables* debug_tables_of(const process::Module& module);
  Status find_debug_row(Address address, FoundRow& found);

  process::Process& process_;
  UnwindTables& usual_;
  FindDebugFile find_debug_file_;
  GeneratedCode generated_;
  ScopedArena arena_;
  /// By the identity of the module.
  ConcurrentMap<FileTables> debug_tables_;
  bool is_hurried_ = false;
  bool has_met_generated_code_ = false;
  PageVector<Address> missed_;
};

}  // namespace unspool::unwind
