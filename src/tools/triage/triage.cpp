#include "tools/triage/triage.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "tools/formatted.hpp"
#include "tools/parallel.hpp"
#include "tools/progress.hpp"
#include "tools/triage/file_reports.hpp"
#include "tools/triage/input_files.hpp"

namespace unspool::tools::triage {
namespace {

uint64_t count_files(const std::vector<std::string>& paths) {
  uint64_t count = 0;
  for (InputFiles files(paths); files.next();) ++count;
  return count;
}

/// A report has only whole seconds. Its file has more, unless it has been copied since.
FileTime moment_of(uint64_t time, const timespec& modified) {
  const auto second = static_cast<int64_t>(time);
  return {second, modified.tv_sec == second ? modified.tv_nsec : 999'999'999};
}

/// Files are parsed side by side, which is most of the work. They are named one at a time, so that
/// no two threads read the same debug information.
class Examination {
 public:
  Examination(const std::vector<std::string>& paths, const FilePlaces& places,
              std::optional<int> terminal)
      : inputs_(paths),
        debug_files_(
            places, [this](const std::string& message) { warn(message); },
            resolve::ValueLevel::none),
        names_{debug_files_.symbolizer(), places.sysroot} {
    if (!terminal) return;
    file_count_ = count_files(paths);
    progress_.emplace(*terminal);
    show_progress();
  }

  Findings run() {
    on_each_core([this] {
      while (const std::optional<InputFile> file = next_file()) finish(*file, read(*file));
    });
    place_untyped();
    for (auto& [signature, group] : groups_) {
      group.signature = signature;
      findings_.groups.push_back(std::move(group));
    }
    std::ranges::sort(findings_.groups, [](const Group& one, const Group& other) {
      return std::tie(other.count, one.signature) < std::tie(one.count, other.signature);
    });
    return std::move(findings_);
  }

 private:
  /// Each joins the reports of an exception in the same functions, if those have only one type.
  void place_untyped() {
    std::multimap<std::string, Group*> typed;
    for (auto& [signature, group] : groups_) {
      if (group.kind.starts_with("SIGABRT exception ")) typed.emplace(group.places, &group);
    }
    for (auto& [signature, group] : untyped_) {
      if (typed.count(group.places) == 1) {
        typed.find(group.places)->second->add(group);
      } else if (const auto [same, is_new] = groups_.try_emplace(signature, group); !is_new) {
        same->second.add(group);
      }
    }
  }

  std::optional<InputFile> next_file() {
    const std::scoped_lock lock(inputs_mutex_);
    return inputs_.next();
  }

  /// Returns the problem, if there is one.
  std::string read(const InputFile& file) {
    if (!file.problem.empty()) return file.problem;
    uint64_t index = 0;
    try {
      for_each_report_in(file.path, debug_files_, names_.sysroot,
                         [&](const report::Report& report) { add(report, file, index++); });
    } catch (const InputError& error) {
      return error.what();
    }
    return {};
  }

  void add(const report::Report& report, const InputFile& file, uint64_t index) {
    const uint64_t time = report.time != 0
                              ? report.time
                              : static_cast<uint64_t>(std::max<time_t>(file.modified.tv_sec, 0));
    const std::scoped_lock lock(groups_mutex_);
    ReportNamer namer(names_, report, moment_of(time, file.modified));
    const Signature signature = signature_of(namer);
    (signature.lacks_exception ? untyped_ : groups_)[signature.hash()].add(
        report, signature, {time, file.path, index});
    ++findings_.report_count;
    show_progress();
  }

  void finish(const InputFile& file, const std::string& problem) {
    const std::scoped_lock lock(groups_mutex_);
    if (!problem.empty()) findings_.skipped.insert({file.path, problem});
    ++files_done_;
    show_progress();
  }

  void show_progress() {
    if (!progress_) return;
    progress_->show([this] {
      return formatted("read {} of {} files, {} reports", files_done_, file_count_,
                       findings_.report_count);
    });
  }

  void warn(const std::string& message) {
    const std::scoped_lock lock(warnings_mutex_);
    findings_.warnings.insert(message);
  }

  std::mutex inputs_mutex_;
  InputFiles inputs_;
  std::mutex warnings_mutex_;
  DebugFiles debug_files_;
  /// Guards all that follows but the warnings.
  std::mutex groups_mutex_;
  KnownNames names_;
  std::map<std::string, Group> groups_;
  /// Of the signatures that lack their exception.
  std::map<std::string, Group> untyped_;
  Findings findings_;
  uint64_t file_count_ = 0;
  uint64_t files_done_ = 0;
  std::optional<Progress> progress_;
};

}  // namespace

Findings examine(const std::vector<std::string>& paths, const FilePlaces& places,
                 std::optional<int> terminal) {
  return Examination(paths, places, terminal).run();
}

}  // namespace unspool::tools::triage
