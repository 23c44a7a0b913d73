#pragma once

#include "process/local/unloadable_code.hpp"
#include "unwind/jit/generated_code.hpp"
#include "unwind/tables/local_tables.hpp"
#include "unwind/walker.hpp"

namespace unspool::sampling {

/// This process's unwind tables, and after them those that a JIT has given to debuggers or to
/// libgcc, which the fast walk does without. The JIT runs on meanwhile, so the kernel does the
/// reading. Signal-safe; for one thread at a time.
class JitTables final : private unwind::UnwindTables {
 public:
  /// Valid for one walk of the calling thread's stack.
  unwind::Walker walker(unwind::StackMemory& stack);

 private:
  class CountedMemory final : public process::Memory {
   public:
    bool read(Address address, std::span<uint8_t> out) override {
      ++reads;
      return process::CodeMemory().read(address, out);
    }

    uint64_t reads = 0;
  };
  class RunningProcess final : public process::Process {
   public:
    explicit RunningProcess(process::Memory& memory) : Process(arch::host, memory, memory) {}
  };

  Status find_row(Address address, unwind::FoundRow& found) override;
  bool is_module_code(Address address) override { return local_.is_module_code(address); }
  unwind::Lifetime lifetime_without_row(Address address) override;
  Status find_generated_row(Address address, unwind::FoundRow& found);
  void look_for_jits();

  CountedMemory memory_;
  RunningProcess process_{memory_};
  unwind::GeneratedCode generated_{process_};
  unwind::LocalTables local_;
  /// Only of code that is never unloaded.
  unwind::RuleCache rules_;
  /// How many reads the walks so far have earned.
  uint64_t allowed_reads_ = 0;
  bool may_look_again_ = false;
};

}  // namespace unspool::sampling
