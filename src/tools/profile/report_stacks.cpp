#include "tools/profile/report_stacks.hpp"

#include "base/text.hpp"

namespace unspool::tools {
namespace {

/// Of a deeper stack the middle is left out.
constexpr size_t frames_at_each_end = 512;

}  // namespace

Profile::Number ReportStacks::extend(Profile::Number stack, unwind::Trace trace) {
  std::vector<Profile::Number> places;
  resolver_->resolve(trace, [&](const resolve::ResolvedFrame& frame) {
    places_->append(frame, places);
    return true;
  });
  for (; !places.empty(); places.pop_back()) stack = profile_.extend(stack, places.back());
  return stack;
}

void ReportStacks::add(const report::Report& report, uint64_t module_changes) {
  if (std::exchange(module_changes_, module_changes) != module_changes || !resolver_) {
    resolver_.emplace(report.modules, report.proc_id, symbolizer_, run_unguarded,
                      report.interpreted);
    places_.emplace(profile_, [this, program = std::string(report.process_name)](
                                  const process::Module& module) {
      return mapping_of(module, module.bias, base_name(module.path) == program, symbolizer_);
    });
  }
  for (const report::Thread& thread : report.threads) {
    const bool is_complete =
        thread.stop == unwind::StopReason::end_of_stack && thread.problem.empty();
    Profile::Number stack =
        profile_.root(thread.name.empty() ? report.process_name : thread.name, is_complete);
    unwind::Trace trace = thread.trace;
    if (trace.size() > 2 * frames_at_each_end) {
      stack = extend(stack, trace.last(frames_at_each_end));
      stack = profile_.extend(stack, profile_.gap());
      trace = trace.first(frames_at_each_end);
    }
    profile_.count(extend(stack, trace), 1);
    if (!is_complete) {
      profile_.incomplete[std::string(thread.problem.empty() ? describe(thread.stop)
                                                             : thread.problem)] += 1;
    }
  }
}

}  // namespace unspool::tools
