#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {

using nlohmann::json;

/// programs/bugs.cpp, built once for each command line.
std::string bugs_program(const Words& compiler = {"g++", "-O2", "-g"});

/// The member `name` of each item.
Words texts_of(const json& items, const char* name);

/// A test with a folder of crashes.
class Triage : public ::testing::Test {
 protected:
  Triage() { std::filesystem::create_directory(folder_); }

  /// Runs a command that crashes, and returns the path of its report, which is in the folder.
  std::string crash(const Words& command, const Words& environment = {});
  /// The same for the kernel's core of it.
  std::string dump_core(const Words& command);

  static Outcome triage(const Words& arguments);
  /// The JSON of a run that must succeed.
  static json findings(const Words& arguments);
  json groups() const { return findings({folder_})["groups"]; }

  Workspace workspace_;
  std::string folder_ = workspace_.path("crashes");

 private:
  std::string keep_file_of(const Words& command, const Words& environment);

  int count_ = 0;
};

}  // namespace unspool::testing
