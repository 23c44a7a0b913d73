#pragma once

#include <optional>

#include "report/report.hpp"
#include "tools/profile/frame_places.hpp"

namespace unspool::tools {

/// Counts the threads of one process's reports in a profile. For one thread at a time.
class ReportStacks {
 public:
  ReportStacks(Profile& profile, symbolize::Symbolizer& symbolizer)
      : profile_(profile), symbolizer_(symbolizer) {}

  /// `module_changes` must differ from the last call's if the report has other modules, or is
  /// another sampler's.
  void add(const report::Report& report, uint64_t module_changes);

 private:
  Profile::Number extend(Profile::Number stack, unwind::Trace trace);

  Profile& profile_;
  symbolize::Symbolizer& symbolizer_;
  uint64_t module_changes_ = 0;
  std::optional<resolve::ModuleResolver> resolver_;
  std::optional<FramePlaces> places_;
};

}  // namespace unspool::tools
