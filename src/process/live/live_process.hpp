#pragma once

#include "base/writer.hpp"
#include "process/live/live_memory.hpp"
#include "process/process.hpp"
#include "process/tasks.hpp"

namespace unspool::process {

/// Another process on this machine, as /proc shows it. Nothing here stops or traces it, and it may
/// load and unload libraries at any time. It is large (72 KiB). For one thread at a time.
class LiveProcess final : public Process {
 public:
  /// `thread` is any of its threads that has not exited, or 0 until `list_modules`.
  explicit LiveProcess(int thread = 0)
      : Process(arch::host, buffered_, buffered_), buffered_(thread) {
    set_code_mask(arch::host_code_mask());
  }

  /// Opens the list of threads, which holds a descriptor. `process` is the process's own ID.
  Status open(int process);
  Tasks& tasks() { return tasks_; }
  Status for_each_thread(FunctionRef<void(const Thread&)> visit) override {
    return tasks_.for_each([&](int thread) { visit({thread}); });
  }

  /// Replaces the modules with those that `thread` sees now, the vDSO included. Opens no file of
  /// theirs.
  Status list_modules(int thread);

  /// Whether there was executable memory at `address` when the modules were listed.
  bool had_code_at(Address address) const;
  /// Whether there was any outside them.
  bool had_generated_code();

  /// Drops what has been read of its memory. Must be called once the process has run.
  void forget_memory() {
    buffered_.forget();
    interpreters().forget_memory();
  }

  /// The ID of one of its threads, since /proc has no memory or files for a first thread that has
  /// exited.
  int proc_id() const override { return buffered_.thread(); }
  std::string_view name() override;

 private:
  LiveMemory buffered_;
  Tasks tasks_;
  /// In order.
  PageVector<AddressRange> code_;
  FixedString<256> name_;
};

}  // namespace unspool::process
