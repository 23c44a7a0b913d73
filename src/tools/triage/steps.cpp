#include "tools/triage/steps.hpp"

#include "report/folding.hpp"
#include "tools/saved_report.hpp"

namespace unspool::tools::triage {
namespace {

class StepCollector {
 public:
  explicit StepCollector(ReportNamer& namer) : namer_(namer) {}

  std::vector<Steps> collect(const report::Thread& thread) {
    // The target of a bad call may be anything, even a module's data.
    if (thread.cause != nullptr && thread.cause->access == arch::FaultAccess::execute)
      bad_target_ = thread.cause->address;
    report::for_each_run(thread, nullptr, [&](const report::Run& run) {
      const size_t length = run.entries.size();
      if (run.repeats != 0) add_turn(run.onward, length, bounded(run.repeats));
      // The last turn has another caller, and so perhaps other tail calls.
      add_turn(run.onward.subspan(length * run.repeats), length, 1);
    });
    add_interpreted(thread.interpreted_beyond, 1);
    return std::move(parts_);
  }

 private:
  /// A core has all turns, and must count as the outline of a saved report does.
  static uint64_t bounded(uint64_t turns) { return std::min(turns, SavedReport::outline_repeats); }

  void add_turn(unwind::Trace onward, size_t length, uint64_t turns) {
    for (size_t index = 0; index < length; ++index) {
      const unwind::TraceEntry& entry = onward[index];
      if (entry.address.kind == unwind::AddressKind::interrupted && !parts_.back().empty())
        parts_.emplace_back();
      add_interpreted(entry.interpreted, turns);
      if (entry.address.value == bad_target_) continue;
      for (const NamedCall& call : namer_.calls_at(onward.subspan(index)))
        parts_.back().push_back({&call, turns});
    }
  }

  void add_interpreted(uint32_t number, uint64_t turns) {
    if (number == 0) return;
    report::for_each_turn(
        namer_.report().interpreted->run(number),
        [&](process::InterpretedRun turn, uint64_t repeats) {
          for (const process::InterpretedCall* call : turn) {
            parts_.back().push_back({&namer_.call_of(*call), bounded(turns * (repeats + 1))});
          }
        });
  }

  ReportNamer& namer_;
  std::optional<Address> bad_target_;
  std::vector<Steps> parts_{1};
};

}  // namespace

std::vector<Steps> steps_of(const report::Thread& thread, ReportNamer& namer) {
  return StepCollector(namer).collect(thread);
}

}  // namespace unspool::tools::triage
