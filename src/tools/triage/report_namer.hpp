#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/file_time.hpp"
#include "report/report.hpp"
#include "tools/triage/named_call.hpp"

namespace unspool::tools::triage {

/// What the reports' namers share, so that each place in a build is looked up once, whatever its
/// address.
struct KnownNames {
  symbolize::Symbolizer& symbolizer;
  std::string sysroot;
  /// By a hash of a frame's place and its callers'.
  std::unordered_map<uint64_t, std::vector<NamedCall>> frames;
};

/// Names the frames of one report. The debug files of run-time libraries have no bearing on which
/// calls of the program it finds. Namers that share their `KnownNames` must live one at a time.
class ReportNamer {
 public:
  /// A file without a build ID that was written after `moment` is not the process's.
  ReportNamer(KnownNames& known, const report::Report& report, FileTime moment);

  /// The calls of a trace's first frame, innermost first, with inlined calls and tail calls; none
  /// if it is in no module. They last as long as the namer.
  std::span<const NamedCall> calls_at(unwind::Trace trace);
  const NamedCall& call_of(const process::InterpretedCall& call);

  const report::Report& report() const { return report_; }

 private:
  /// A module, moved to an address that is the same in every run. The symbolizer would otherwise
  /// read one without a build ID again for each report.
  struct Settled {
    process::Module module;
    std::string path;
    Role role = Role::program;
    bool is_generated = false;
    /// False if its file has to be taken for another build's.
    bool can_be_named = true;
    uint64_t key = 0;

    bool is_resolved() const { return can_be_named && role != Role::run_time && !is_generated; }
  };

  /// A frame in a settled module, or else in none.
  struct Place {
    const Settled* settled = nullptr;
    unwind::TraceEntry entry;
  };

  const Settled& settle(size_t index);
  Place place_of(unwind::TraceEntry entry);
  resolve::ModuleResolver& resolver();

  void add_resolved(std::span<const Place> places, std::vector<NamedCall>& calls);
  void add_unresolved(const Place& place, std::vector<NamedCall>& calls);
  void add_tail_calls_from(const Place& caller, std::vector<NamedCall>& calls);
  NamedCall describe(const process::Module& module, const unwind::TraceEntry& entry,
                     const symbolize::Call& call) const;
  std::optional<FileAddress> function_start(const unwind::TraceEntry& entry, const Place& place);

  KnownNames& known_;
  const report::Report& report_;
  FileTime moment_;
  bool is_static_;
  std::unordered_map<size_t, Settled> settled_;
  std::vector<process::Module> resolved_modules_;
  std::unique_ptr<resolve::ModuleResolver> resolver_;
  /// The calls that no other report can use.
  std::deque<std::vector<NamedCall>> generated_;
  std::unordered_map<const process::InterpretedCall*, NamedCall> interpreted_;
};

}  // namespace unspool::tools::triage
