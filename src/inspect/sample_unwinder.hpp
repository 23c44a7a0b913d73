#pragma once

#include "process/supplied_process.hpp"
#include "resolve/module_resolver.hpp"
#include "unwind/unwinder.hpp"

namespace unspool::inspect {

/// Walks and names a profiler's samples of one process, whose modules come and go. All that is read
/// from a module is freed with it. For one thread at a time.
class SampleUnwinder final : public resolve::Resolver {
 public:
  /// `debug_folders` are borrowed.
  SampleUnwinder(const arch::Architecture& architecture,
                 std::span<const std::string_view> debug_folders)
      : process_(architecture), debug_folders_(debug_folders) {}
  ~SampleUnwinder();

  process::Process& process() { return process_; }

  /// Takes the place of any modules that it overlaps.
  Status add_module(const process::SuppliedModule& supplied);
  /// False if there is none at `address`.
  bool remove_module(Address address);

  /// Where the rule for a frame has come from.
  enum class Rule : uint8_t { cached, searched_for };

  /// Gives `visit` each `TraceEntry` from `frame` on, and its `Rule`, until that returns false.
  template <class Visitor>
  unwind::StopReason walk(unwind::Frame& frame, const process::SuppliedMemory& memory,
                          const Visitor& visit) {
    process_.set_memory(memory);
    const unwind::Frame first = frame;
    bool is_first = true;
    uint64_t searches = unwinder_.tables().searches();
    return unwinder_.walker().walk(frame, [&](const unwind::TraceEntry& entry) {
      if (std::exchange(is_first, false)) keep_popped_registers(first, frame);
      const uint64_t before = std::exchange(searches, unwinder_.tables().searches());
      return visit(entry, searches == before ? Rule::cached : Rule::searched_for);
    });
  }

  void name(Address address, NameVisitor visit) override;

 private:
  struct Loaded;

  /// False if the module is there already.
  Result<bool> load(const process::SuppliedModule& supplied, Loaded& fresh);
  void keep_popped_registers(const unwind::Frame& first, unwind::Frame& caller);
  void remove(size_t index);

  process::SuppliedProcess process_;
  unwind::Unwinder unwinder_{process_};
  std::span<const std::string_view> debug_folders_;
  /// By the index of the module.
  PageVector<Loaded*> loaded_;
};

}  // namespace unspool::inspect
