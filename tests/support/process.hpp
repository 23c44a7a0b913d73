#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

namespace unspool::testing {

struct Outcome {
  /// As a shell reports it: the exit code, or 128 plus the signal.
  int status = -1;
  /// The signal that ended the process, or 0.
  int signal = 0;
  bool timed_out = false;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

struct RunOptions {
  /// "NAME=value" entries, added to the test's environment.
  std::vector<std::string> environment;
  std::string input;
  std::filesystem::path directory;
  std::chrono::seconds timeout{120};
};

/// A child process in a group of its own, which is killed if it outlives this object.
/// A program that cannot be started fails the test.
class Child {
 public:
  explicit Child(const std::vector<std::string>& command, const RunOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  /// What it has written so far.
  std::string out() const;
  std::string err() const;
  /// Waits until either output holds `text`; false if the timeout passes first.
  bool wait_for_output(const std::string& text) const;
  Outcome wait();

 private:
  pid_t pid_ = -1;
  int out_;
  int err_;
  std::chrono::steady_clock::time_point deadline_;
};

Outcome run(const std::vector<std::string>& command, const RunOptions& options = {});

/// The standard output of a command that must succeed; throws otherwise, which fails the test.
std::string output_of(const std::vector<std::string>& command, const RunOptions& options = {});

std::vector<std::string> lines_of(const std::string& text);

}  // namespace unspool::testing
