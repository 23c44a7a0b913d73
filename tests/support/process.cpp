#include "support/process.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <spawn.h>
#include <csignal>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds poll_interval{500};

std::string contents_of(int descriptor) {
  return read_file("/proc/self/fd/" + std::to_string(descriptor));
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // No test may reach a debuginfod server that it did not start.
    if (!std::string_view(*entry).starts_with("DEBUGINFOD_URLS=")) entries.emplace_back(*entry);
  }
  for (const std::string& addition : additions) {
    const std::string name = addition.substr(0, addition.find('=') + 1);
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(name); });
    entries.push_back(addition);
  }
  return entries;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\n--- standard output\n"
                << outcome.out << "--- standard error\n"
                << outcome.err;
}

Child::Child(const std::vector<std::string>& command, const RunOptions& options)
    : out_(memfd_create("out", MFD_CLOEXEC)),
      err_(memfd_create("err", MFD_CLOEXEC)),
      deadline_(Clock::now() + options.timeout) {
  const int input = memfd_create("in", MFD_CLOEXEC);
  if (pwrite(input, options.input.data(), options.input.size(), 0) < 0) {
    throw std::runtime_error("cannot store the input");
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  if (!options.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  const std::vector<std::string> environment = environment_with(options.environment);
  const int error = posix_spawnp(&pid_, command.at(0).c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  if (error != 0) throw std::runtime_error("cannot run " + command[0] + ": " + strerror(error));
}

Child::~Child() {
  if (pid_ > 0) {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

std::string Child::out() const { return contents_of(out_); }
std::string Child::err() const { return contents_of(err_); }

bool Child::wait_for_output(const std::string& text) const {
  while ((out() + err()).find(text) == std::string::npos) {
    if (Clock::now() > deadline_) return false;
    std::this_thread::sleep_for(poll_interval);
  }
  return true;
}

Outcome Child::wait() {
  Outcome outcome;
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline_) {
      outcome.timed_out = true;
      kill(-pid_, SIGKILL);
    }
    std::this_thread::sleep_for(poll_interval);
  }
  pid_ = -1;
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.status = outcome.signal != 0 ? 128 + outcome.signal : WEXITSTATUS(status);
  outcome.out = out();
  outcome.err = err();
  return outcome;
}

Outcome run(const std::vector<std::string>& command, const RunOptions& options) {
  return Child(command, options).wait();
}

std::string output_of(const std::vector<std::string>& command, const RunOptions& options) {
  const Outcome outcome = run(command, options);
  if (outcome.status == 0) return outcome.out;
  std::ostringstream message;
  for (const std::string& word : command) message << word << ' ';
  message << "failed with " << outcome;
  throw std::runtime_error(message.str());
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace unspool::testing
