// unspool profile: runs a program, and shows where its CPU time goes.

#include <memory>
#include <mutex>

#include "cli/launch.hpp"
#include "cli/profile/supervised.hpp"
#include "cli/profile_output.hpp"
#include "crash/program_file.hpp"
#include "tools/formatted.hpp"
#include "tools/profile/collector.hpp"
#include "tools/profile/shared_file.hpp"
#include "tools/profile/shortfalls.hpp"

namespace unspool::cli {
namespace {

constexpr int64_t not_given = INT64_MIN;
/// Ten seconds then tell a share to about one point. More would slow the program, since each sample
/// meets cold caches. A round number would keep step with more loops.
constexpr int64_t default_frequency = 149;
constexpr int64_t highest_frequency = 1'000'000;

struct ProfileArguments {
  std::vector<std::string> outputs;
  int64_t frequency = not_given;
  tools::FilePlaces files;
  std::vector<std::string> command;
};

void check(const ProfileArguments& arguments) {
  if (arguments.frequency != not_given &&
      (arguments.frequency < 1 || arguments.frequency > highest_frequency)) {
    throw Failure(formatted("--frequency: expected 1 to {} samples a second", highest_frequency),
                  exit_usage);
  }
  const std::string& program = arguments.command.front();
  if (const auto obstacle =
          obstacle_to_sampling(crash::predict_preloading_of_command(program.c_str())))
    throw Failure(tools::explain(*obstacle, program));
}

class ProfiledRun {
 public:
  explicit ProfiledRun(const ProfileArguments& arguments)
      : arguments_(arguments),
        output_(arguments.outputs.empty() ? std::vector<std::string>{"profile.svg"}
                                          : arguments.outputs),
        files_(
            arguments.files, [this](const std::string& message) { keep_warning(message); },
            resolve::ValueLevel::none),
        shared_(arguments.frequency == not_given ? default_frequency : arguments.frequency) {
    if (arguments.frequency != not_given) facts_.wanted_frequency = arguments.frequency;
    facts_.store_inode = shared_.inode();
    std::string command_line;
    for (const std::string& word : arguments.command)
      command_line.append(command_line.empty() ? "" : " ").append(word);
    profile_.title = tools::printable(command_line);
    profile_.period = shared_.period();
  }

  int run() {
    export_preloading();
    setenv(sampling::store_variable, shared_.address().c_str(), 1);
    profile_.begin();
    Supervised program(arguments_.command);
    bool has_succeeded = false;
    {
      const Heir heir([this] {
        profile_.notes.emplace_back("unspool itself was killed, and the profile ends there");
        finish();
      });
      program.wait([this] { collector_.follow_news(); });
      facts_.cpu_time = program.cpu_time();
      has_succeeded = finish();
    }
    const int status = program.pass_end_on();
    return status != 0 || has_succeeded ? status : exit_failure;
  }

 private:
  /// They must not get among the program's own messages.
  void keep_warning(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    warnings_.push_back(message);
  }

  bool finish() {
    // Children that live on then give up their timers.
    store_.header().is_closed = true;
    profile_.end();
    if (!collector_.add_stacks())
      profile_.notes.emplace_back("the program has overwritten some of the samples");
    add_shortfalls(store_, facts_, profile_);
    profile_.finish_stacks();
    for (const std::string& message : warnings_) warn(message);
    return output_.write(profile_);
  }

  const ProfileArguments& arguments_;
  ProfileOutput output_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  tools::DebugFiles files_;
  tools::SharedFile shared_;
  tools::StoreReader store_{shared_.memory()};
  tools::RunFacts facts_;
  tools::Profile profile_;
  tools::Collector collector_{store_, shared_.inode(), files_, profile_};
};

Command describe() {
  const auto arguments = std::make_shared<ProfileArguments>();
  Command command{
      .name = "profile",
      .summary = "Run a program, and show where its CPU time goes",
      .details =
          "It samples the whole stacks of the program's threads and children, and needs no frame "
          "pointers, rebuild, root or perf events. The top functions go to standard error. The "
          "exit status is the program's.",
      .options = {profile_output_option(arguments->outputs, " (default: profile.svg)"),
                  {"--frequency", "HZ", "Samples in each second of CPU time (default: 149)",
                   &arguments->frequency}},
      .examples = {"unspool profile -o server.svg -- ./server --port 8080  # end it with Ctrl-C",
                   "unspool profile -o build.pb.gz -o build.folded -- make -j8"},
      .run =
          [arguments] {
            check(*arguments);
            return ProfiledRun(*arguments).run();
          },
      .options_come_first = true};
  add_naming_options(command, arguments->files);
  // The program runs here.
  std::erase_if(command.options, [](const Option& option) { return option.names == "--sysroot"; });
  command.options.push_back(
      {"PROGRAM", "", "The program and its arguments", &arguments->command, true});
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
