// unspool pid: the stacks of running processes.

#include <sys/resource.h>

#include <charconv>
#include <climits>
#include <list>
#include <memory>
#include <set>

#include "cli/profile_output.hpp"
#include "cli/report_output.hpp"
#include "inspect/refusal.hpp"
#include "inspect/sampler.hpp"
#include "tools/formatted.hpp"
#include "tools/process_tree.hpp"
#include "tools/profile/print.hpp"
#include "tools/profile/report_stacks.hpp"

namespace unspool::cli {
namespace {

struct PidArguments {
  std::vector<std::string> processes;
  int64_t samples = 1;
  int64_t interval = 10;
  bool json = false;
  bool folded = false;
  bool full = false;
  bool children = false;
  bool on_cpu = false;
  std::vector<std::string> outputs;
  std::string values;
  tools::FilePlaces files;

  /// Whether the samples are counted, and not printed one by one.
  bool makes_profile() const { return folded || !outputs.empty(); }
};

void check(const PidArguments& arguments) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Failure(message, exit_usage);
  };
  require(arguments.samples > 0, "--samples: expected at least 1");
  require(arguments.interval >= 0 && arguments.interval <= INT_MAX,
          "--interval: expected 0 to 2147483647 milliseconds");
  require(!arguments.json || !arguments.folded, "--json and --folded exclude each other");
  require(!arguments.json || arguments.outputs.empty(), "--json and --output exclude each other");
}

int parse_id(std::string_view text) {
  int id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error == std::errc() && end == text.end() && id > 0) return id;
  throw Failure(formatted("PID: expected a process ID, not '{}'", text), exit_usage);
}

std::string describe_refusal(int process, const Error& error) {
  std::string message = formatted("process {}: {}", process, error.message);
  if (process::Tasks tasks; error.code == inspect::already_traced.code && tasks.open(process)) {
    const uint64_t tracer = tasks.status_field(process, "TracerPid").value_or(0);
    if (tracer != 0) message += formatted(" (process {})", tracer);
  }
  return message;
}

/// Keeps the beat of the samples. An interrupt ends them early, so that those taken get printed.
class Metronome {
 public:
  explicit Metronome(const PidArguments& arguments) : interval_(arguments.interval) {
    sigemptyset(&interrupts_);
    if (!arguments.makes_profile()) return;
    sigaddset(&interrupts_, SIGINT);
    sigaddset(&interrupts_, SIGTERM);
    sigprocmask(SIG_BLOCK, &interrupts_, &former_);
  }
  Metronome(const Metronome&) = delete;
  Metronome& operator=(const Metronome&) = delete;
  ~Metronome() {
    if (sigisemptyset(&interrupts_) == 0) sigprocmask(SIG_SETMASK, &former_, nullptr);
  }

  /// False after an interrupt.
  bool wait() {
    // After a slow sample the process still gets half an interval to itself.
    next_ = std::max(next_ + interval_, crash::now() + interval_ / 2);
    do {
      const timespec left = crash::to_timespec(std::max<int64_t>(next_ - crash::now(), 0));
      if (sigtimedwait(&interrupts_, nullptr, &left) > 0) return false;
    } while (crash::now() < next_);
    last_beat_ = crash::now();
    if (beats_++ == 0) first_beat_ = last_beat_;
    return true;
  }

  /// In nanoseconds. The first is left out, in which files are read.
  uint64_t usual_interval() const {
    constexpr int64_t scale = 1'000'000;
    return static_cast<uint64_t>(beats_ > 1 ? (last_beat_ - first_beat_) * scale / (beats_ - 1)
                                            : interval_ * scale);
  }

 private:
  crash::Milliseconds interval_;
  crash::Milliseconds next_ = crash::now();
  crash::Milliseconds first_beat_ = 0;
  crash::Milliseconds last_beat_ = 0;
  int64_t beats_ = 0;
  sigset_t interrupts_{};
  sigset_t former_{};
};

/// Looks at each process in turn, once for each sample. One that fails leaves the others to go on.
class Sampling {
 public:
  explicit Sampling(const PidArguments& arguments)
      : arguments_(arguments),
        details_{chosen_values(arguments.values), true},
        files_(arguments.files, warn, details_.values),
        printer_(files_, arguments.json, arguments.full),
        output_(arguments.outputs) {
    if (arguments.makes_profile()) details_ = {};
    details_.only_running = arguments.on_cpu;
  }

  int run() {
    find_targets();
    profile_.begin();
    {
      Metronome metronome(arguments_);
      do {
        const bool is_last = taken_ + 1 == arguments_.samples;
        targets_.remove_if([&](Target& target) {
          const bool is_done = !sample(target) || is_last;
          // Its memory is not held while the others are looked at.
          if (is_done) target.sampler.reset();
          return is_done;
        });
        ++taken_;
      } while (!targets_.empty() && metronome.wait());
      profile_.period = metronome.usual_interval();
    }
    if (arguments_.makes_profile()) write_profile();
    return status_;
  }

 private:
  struct Target {
    Target(int process, bool is_a_child, tools::Profile& profile, symbolize::Symbolizer& symbolizer)
        : id(process), is_child(is_a_child), stacks(profile, symbolizer) {}

    int id;
    bool is_child;
    std::unique_ptr<inspect::Sampler> sampler;
    tools::ReportStacks stacks;
  };

  void find_targets() {
    std::vector<int> processes;
    for (std::set<int> seen; const std::string& text : arguments_.processes) {
      const int process = tools::process_of(parse_id(text));
      if (seen.insert(process).second) processes.push_back(process);
    }
    for (const int id : processes) targets_.emplace_back(id, false, profile_, files_.symbolizer());
    for (const int id : arguments_.children ? tools::descendants_of(processes) : std::vector<int>())
      targets_.emplace_back(id, true, profile_, files_.symbolizer());
    // Each holds a descriptor between samples.
    if (rlimit limit{}; targets_.size() > 1 && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(RLIMIT_NOFILE, &limit);
    }
  }

  Result<const report::Report*> snapshot_of(Target& target) {
    if (!target.sampler) {
      target.sampler = std::make_unique<inspect::Sampler>(files_.symbolizer(), details_);
      UNSPOOL_CHECK(target.sampler->open(target.id));
    }
    return target.sampler->snapshot();
  }

  /// False if the process can give no more.
  bool sample(Target& target) {
    const Result<const report::Report*> report = snapshot_of(target);
    if (!report) {
      explain(target, report.error());
    } else if (arguments_.makes_profile()) {
      if (taken_ == 0) files_.preload(**report);
      if (profile_.title.empty()) {
        profile_.title =
            formatted("{} (pid {})", tools::printable((*report)->process_name), target.id);
      }
      target.stacks.add(**report, target.sampler->module_changes());
    } else {
      printer_.preload_and_print(**report);
    }
    return static_cast<bool>(report);
  }

  void write_profile() {
    profile_.end();
    profile_.counts_cpu_time = arguments_.on_cpu;
    if (arguments_.folded)
      write_output([&](Writer& out) { print_folded(out, tools::CallTree(profile_)); });
    // Without a title, no process could be looked at.
    if (!arguments_.outputs.empty() && !profile_.title.empty() && !output_.write(profile_))
      status_ = exit_failure;
  }

  void explain(const Target& target, const Error& error) {
    if (taken_ != 0) {
      warn(formatted("process {}: stopped after {} of {} samples: {}", target.id, taken_,
                     arguments_.samples, error.message));
    } else if (!target.is_child || error.code != ESRCH) {
      print_error(describe_refusal(target.id, error));
      status_ = exit_failure;
    }
  }

  const PidArguments& arguments_;
  inspect::Sampler::Details details_;
  tools::DebugFiles files_;
  ReportPrinter printer_;
  ProfileOutput output_;
  tools::Profile profile_;
  std::list<Target> targets_;
  int64_t taken_ = 0;
  int status_ = 0;
};

Command describe() {
  const auto arguments = std::make_shared<PidArguments>();
  Command command{
      .name = "pid",
      .summary = "Print the stacks of running processes",
      .options =
          {{"PID", "", "The processes, each by its own ID or a thread's", &arguments->processes,
            true},
           {"--children", "", "Also their children, and theirs in turn", &arguments->children},
           {"--json", "", "Print JSON, one line for each process and sample", &arguments->json},
           {"--samples", "N", "How many times to look (default: 1)", &arguments->samples},
           {"--interval", "MS", "The time between samples (default: 10)", &arguments->interval},
           {"--folded", "", "Count the samples' stacks, for flame graphs", &arguments->folded},
           profile_output_option(arguments->outputs, ""),
           {"--on-cpu", "", "Leave out the threads that sleep", &arguments->on_cpu},
           full_option(arguments->full),
           values_option(arguments->values)},
      .examples = {"unspool pid 4121",
                   "unspool pid --children 4121  # a server and all its workers",
                   "unspool pid --samples 200 --interval 10 --folded 4121  # where is it spinning?",
                   "unspool pid --samples 1000 --on-cpu -o busy.svg 4121  # a flame graph"},
      .run = [arguments] {
        check(*arguments);
        return Sampling(*arguments).run();
      }};
  add_naming_options(command, arguments->files);
  // A live process's files are found through its own root.
  std::erase_if(command.options, [](const Option& option) { return option.names == "--sysroot"; });
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
