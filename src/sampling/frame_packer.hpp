#pragma once

#include <climits>

#include "process/local/local_modules.hpp"
#include "sampling/store.hpp"

namespace unspool::sampling {

/// The process that is being sampled.
struct SampledProcess {
  int id = 0;
  /// Differs after each `fork` and `exec`.
  uint64_t mark = 0;
};

/// Turns this process's addresses into frames that can be named when the library, or the process,
/// is long gone. It notes in the store what that takes. Signal-safe; for one thread at a time.
class FramePacker {
 public:
  using ModuleVisitor = FunctionRef<void(const process::LocalModule&, RecordId)>;

  /// Both are borrowed.
  FramePacker(Store& store, const SampledProcess& process) : store_(store), process_(process) {}

  /// Comes before each stack, and returns the program's record.
  RecordId begin_stack();

  /// A gap if the store has no room. `visit_new` is told of each module that is not remembered:
  /// once for one that came with the program, and in each stack for one that may be closed.
  PackedFrame pack(unwind::TraceEntry entry, ModuleVisitor visit_new);

  /// Whether this stack has had an address that is in no module.
  bool has_met_generated_code() const { return has_met_generated_code_; }

 private:
  struct Known {
    AddressRange range;
    uint64_t bias;
    RecordId record;
    bool is_permanent;
  };

  const Known* find_module(Address address, ModuleVisitor visit_new);
  RecordId record_of(const process::LocalModule& module);
  RecordId record_of_generated(Address address);
  /// Absolute, unless /proc cannot tell. It is terminated.
  std::string_view mapped_path(const process::LocalModule& module);
  void add_first_libraries();

  Store& store_;
  const SampledProcess& process_;
  RecordId program_ = 0;
  bool has_met_generated_code_ = false;
  size_t known_count_ = 0;
  size_t last_ = 0;
  Known known_[64];
  char path_[PATH_MAX];
};

}  // namespace unspool::sampling
