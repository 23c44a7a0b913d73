#pragma once

#include "arch/registers.hpp"
#include "base/function_ref.hpp"
#include "process/interpreters/interpreters.hpp"
#include "process/memory.hpp"
#include "process/module_set.hpp"

namespace unspool::process {

/// A thread as its process lists it.
struct Thread {
  int id = 0;
  /// Null for one that is running, and has to be stopped to show them.
  const arch::Registers* registers = nullptr;
};

/// The program whose stacks are walked: its memory, its modules and its threads. Whatever is
/// written against this type works for all four sources:
///
///   local/this_process.hpp   this process, in a crash
///   live/live_process.hpp    another process that is running
///   core/core_process.hpp    a core file
///   supplied_process.hpp     whatever a caller's callbacks and files show
///
/// For one thread at a time, and signal-safe if its source is.
class Process {
 public:
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  Memory& memory() { return memory_; }
  ModuleSet& modules() { return modules_; }
  Interpreters& interpreters() { return interpreters_; }
  virtual Status for_each_thread(FunctionRef<void(const Thread&)> /*visit*/) { return {}; }

  const arch::Architecture& architecture() const { return *architecture_; }
  /// Clears the signature of an AArch64 return address.
  uint64_t code_mask() const { return code_mask_; }
  void set_code_mask(uint64_t mask) { code_mask_ = mask; }

  /// 0 if unknown.
  int id() const { return id_; }
  /// The ID under which /proc has it now, or `Module::this_process` or `Module::no_process`.
  virtual int proc_id() const { return Module::no_process; }
  /// The program's file name; empty if unknown. Valid until the next call, or the modules change.
  virtual std::string_view name() { return {}; }
  /// The arguments, each followed by a null character, as far as they fit in `buffer`; empty if
  /// unknown. A program may have written a title over them.
  virtual std::string_view command_line(std::span<char> buffer);

  /// Where libunwind keeps its list of the code that a JIT has registered; 0 if there is none.
  virtual Address find_registration_list();

 protected:
  /// `own_memory` is the part of `memory` that does not come from the modules' files.
  Process(const arch::Architecture& architecture, Memory& memory, Memory& own_memory,
          const FileSources& sources = {})
      : memory_(memory),
        modules_(own_memory, sources),
        interpreters_(memory),
        architecture_(&architecture),
        code_mask_(architecture.default_code_mask) {}
  ~Process() = default;

  void set_architecture(const arch::Architecture& architecture) {
    architecture_ = &architecture;
    code_mask_ = architecture.default_code_mask;
  }
  void set_id(int id) { id_ = id; }

 private:
  Memory& memory_;
  ModuleSet modules_;
  Interpreters interpreters_;
  const arch::Architecture* architecture_;
  uint64_t code_mask_;
  int id_ = 0;
};

}  // namespace unspool::process

/// The section of our libunwind.so.8 that starts with the list of registered code. Unlike a symbol,
/// it survives stripping.
#define UNSPOOL_REGISTRY_SECTION "unspool_registered_code"
