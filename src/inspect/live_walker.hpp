#pragma once

#include "inspect/report_builder.hpp"
#include "process/live/live_memory.hpp"

namespace unspool::inspect {

/// The memory, modules and unwind tables of a live process, which may load and unload libraries.
/// It is large (64 KiB). For one thread at a time.
class LiveWalker {
 public:
  /// Lists the modules as `thread` sees them, and forgets the earlier ones.
  Status load(int thread);

  /// Does now what a walk would otherwise do on first need, unless that takes long.
  void open_all_tables();

  /// Whether the modules have changed under any of these traces since `load`.
  bool is_outdated_for(std::span<const report::Thread> threads);

  process::LiveMemory& memory() { return memory_; }
  /// These need a call of `load`.
  process::ModuleSet& modules() { return loaded_->modules; }
  unwind::Walker& walker() { return loaded_->unwinder.walker; }

 private:
  struct Loaded {
    explicit Loaded(process::LiveMemory& memory)
        : modules(memory), unwinder(arch::host, memory, modules, arch::host_code_mask()) {}

    process::ModuleSet modules;
    Unwinder unwinder;
    PageVector<AddressRange> code;
  };

  process::LiveMemory memory_{0};
  std::optional<Loaded> loaded_;
};

}  // namespace unspool::inspect
