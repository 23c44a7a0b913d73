#include "sampling/jit_tables.hpp"

#include "process/maps.hpp"
#include "unwind/fast/stack_memory.hpp"

namespace unspool::sampling {
namespace {

/// Each takes about a microsecond. A JIT's lists may be long, and one that has no tables would have
/// them read in vain for every sample.
constexpr uint64_t reads_for_each_walk = 20;
/// What one mapping or module costs to list and to open, in reads.
constexpr uint64_t reads_for_mapping = 1;
constexpr uint64_t reads_for_module = 10;
/// The copies of more objects are dropped.
constexpr size_t max_objects = 256;

}  // namespace

unwind::Walker JitTables::walker(unwind::StackMemory& stack) {
  local_ = {};
  may_look_again_ = memory_.reads <= allowed_reads_;
  if (may_look_again_) {
    allowed_reads_ = memory_.reads;
    generated_.distrust();
  }
  allowed_reads_ += reads_for_each_walk;
  return {arch::host, stack, *this, &rules_, arch::host_code_mask(), nullptr, &stack};
}

void JitTables::look_for_jits() {
  process_.modules().clear();
  static_cast<void>(process::for_each_mapping(
      process::Module::this_process, [this](const process::Mapping& mapping) {
        memory_.reads += reads_for_mapping;
        if (!mapping.executable || mapping.inode == 0) return true;
        process::with_local_module(mapping.range.start, [this](const process::LocalModule* module) {
          memory_.reads += reads_for_module;
          if (module != nullptr) static_cast<void>(process_.modules().add(*module));
        });
        return true;
      }));
  generated_.find_sources();
}

Status JitTables::find_generated_row(Address address, unwind::FoundRow& found) {
  if (generated_.modules().size() > max_objects) generated_.start_over();
  generated_.describe(address);
  return generated_.find_row(address, found);
}

unwind::Lifetime JitTables::lifetime_without_row(Address address) {
  return process::may_be_unloaded(address) || !local_.is_module_code(address)
             ? unwind::Lifetime::this_step
             : unwind::Lifetime::permanent;
}

Status JitTables::find_row(Address address, unwind::FoundRow& found) {
  Status status = local_.find_row(address, found);
  if (status && found.lifetime == unwind::Lifetime::permanent) return status;
  if (unwind::is_not_found(status) && !local_.is_module_code(address)) {
    status = find_generated_row(address, found);
    if (!status && std::exchange(may_look_again_, false)) {
      look_for_jits();
      status = find_generated_row(address, found);
    }
  }
  found.lifetime = unwind::Lifetime::this_step;
  return status;
}

}  // namespace unspool::sampling
