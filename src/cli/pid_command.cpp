// unspool pid: the stacks of a running process.

#include <climits>
#include <memory>

#include "cli/report_output.hpp"
#include "inspect/refusal.hpp"
#include "inspect/sampler.hpp"
#include "tools/folded_stacks.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli {
namespace {

struct PidArguments {
  int64_t process = 0;
  int64_t samples = 1;
  int64_t interval = 10;
  bool json = false;
  bool folded = false;
  std::string values;
  tools::FilePlaces files;
};

void check(const PidArguments& arguments) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Failure(message, exit_usage);
  };
  require(arguments.process > 0 && arguments.process <= INT_MAX, "PID: expected a process ID");
  require(arguments.samples > 0, "--samples: expected at least 1");
  require(arguments.interval >= 0 && arguments.interval <= INT_MAX,
          "--interval: expected 0 to 2147483647 milliseconds");
  require(!arguments.json || !arguments.folded, "--json and --folded exclude each other");
}

[[noreturn]] void refuse(int process, const Error& error) {
  std::string message = formatted("process {}: {}", process, error.message);
  if (process::Tasks tasks; error.code == inspect::already_traced.code && tasks.open(process)) {
    const uint64_t tracer = tasks.status_field(process, "TracerPid").value_or(0);
    if (tracer != 0) message += formatted(" (process {})", tracer);
  }
  throw Failure(message);
}

/// Keeps the beat of the samples. An interrupt ends them early, so that those taken get printed.
class Metronome {
 public:
  explicit Metronome(const PidArguments& arguments) : interval_(arguments.interval) {
    sigemptyset(&interrupts_);
    if (!arguments.folded) return;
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
    return true;
  }

 private:
  crash::Milliseconds interval_;
  crash::Milliseconds next_ = crash::now();
  sigset_t interrupts_{};
  sigset_t former_{};
};

void take_samples(const PidArguments& arguments, tools::DebugFiles& files,
                  tools::FoldedStacks& folded) {
  const auto id = static_cast<int>(arguments.process);
  const inspect::Sampler::Details details{chosen_values(arguments.values), true};
  inspect::Sampler process(files.symbolizer(),
                           arguments.folded ? inspect::Sampler::Details() : details);
  if (const Status opened = process.open(id); !opened) refuse(id, opened.error());
  Metronome metronome(arguments);
  for (int64_t taken = 0; taken < arguments.samples && (taken == 0 || metronome.wait()); ++taken) {
    const Result<const report::Report*> report = process.snapshot();
    if (!report) {
      if (taken == 0) refuse(id, report.error());
      return warn(formatted("stopped after {} of {} samples: {}", taken, arguments.samples,
                            report.error().message));
    }
    if (arguments.folded) {
      if (taken == 0) files.preload(**report);
      folded.add(**report, process.module_changes());
      continue;
    }
    if (taken != 0 && !arguments.json) write_output([](Writer& out) { out.character('\n'); });
    print_report(**report, files, arguments.json);
  }
}

int print_process(const PidArguments& arguments) {
  check(arguments);
  tools::DebugFiles files(arguments.files, warn);
  tools::FoldedStacks folded(files.symbolizer());
  take_samples(arguments, files, folded);
  write_output([&](Writer& out) { folded.print(out); });
  return 0;
}

Command describe() {
  const auto arguments = std::make_shared<PidArguments>();
  Command command{
      .name = "pid",
      .summary = "Print the stacks of a running process",
      .options = {{"PID", "", "The process, or any of its threads", &arguments->process, true},
                  {"--json", "", "Print JSON, one line for each sample", &arguments->json},
                  {"--samples", "N", "How many times to look (default: 1)", &arguments->samples},
                  {"--interval", "MS", "The time between samples (default: 10)",
                   &arguments->interval},
                  {"--folded", "", "Count the samples' stacks, for flame graphs",
                   &arguments->folded},
                  values_option(arguments->values)},
      .examples =
          {"unspool pid 4121",
           "unspool pid --samples 200 --interval 10 --folded 4121  # where is it spinning?"},
      .run = [arguments] { return print_process(*arguments); }};
  add_file_options(command, arguments->files);
  // A live process's files are found through its own root.
  std::erase_if(command.options, [](const Option& option) { return option.names == "--sysroot"; });
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
