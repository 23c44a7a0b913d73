#pragma once

#include "process/local/local_modules.hpp"
#include "process/process.hpp"
#include "process/tasks.hpp"

namespace unspool::process {

/// This process as a whole, for a report. A capture has no time to list modules, and finds those
/// that it meets with `find_local_module`. Signal-safe; for one thread at a time.
class ThisProcess final : public Process {
 public:
  explicit ThisProcess(int id);

  /// Adds every loaded module. It needs /proc.
  Status list_modules();
  /// Adds the module at `address`, if there is one, which the loader can tell without /proc.
  void add_module_at(Address address);

  /// The list of threads holds a descriptor, so it has to be opened before use and closed after.
  Tasks& tasks() { return tasks_; }
  Status for_each_thread(FunctionRef<void(const Thread&)> visit) override;
  int proc_id() const override { return Module::this_process; }
  /// The program's file name; empty until the program is among the modules.
  std::string_view name() override;

 private:
  /// This process's memory, with no page taken on trust from one read to the next.
  class ProbedMemory final : public Memory {
    bool read(Address address, std::span<uint8_t> out) override;
  };

  void add(const LocalModule& module);

  ProbedMemory probed_;
  Tasks tasks_;
  Address program_start_ = 0;
};

}  // namespace unspool::process
