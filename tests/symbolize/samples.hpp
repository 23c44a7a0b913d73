#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/workspace.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::testing {

using Lines = std::vector<std::string>;

/// The path of a file in tests/symbolize/programs.
std::string sample(const std::string& name);

/// "file:line" of the line that has the comment "at:`mark`".
std::string place_of(const std::string& file, const std::string& mark);

/// Runs a shell script in the workspace, with $P as the folder of the samples, $SHOP as the sources
/// of the shop program and $UNSPOOL as the command. Returns its output; throws if a command fails.
std::string shell(const Workspace& workspace, const std::string& script);

/// The values of a file's symbols, as llvm-nm has them.
std::map<std::string, uint64_t> symbols_of(const std::string& path);

/// What each probe of the shop program must give.
std::map<std::string, Lines> shop_answers();

/// "function file:line" with the file's last component, or "function [problem]".
std::string describe(const symbolize::Call& frame);

/// Expects the same calls from both files, at each address of the first one's code.
void expect_same_calls(symbolize::Binary& binary, symbolize::Binary& index);

/// A symbolizer that keeps its warnings.
class Namer final : public symbolize::SearchHooks {
 public:
  explicit Namer(Lines debug_folders = {}, std::string sysroot = {});

  /// Throws if the file cannot be opened.
  symbolize::Binary& open(const std::string& path);
  Lines frames(const std::string& path, FileAddress address);
  Lines frames(const process::Module& module, Address address);
  /// The frames at each probe, whose addresses are taken from `symbols`.
  std::map<std::string, Lines> probes(const std::string& path, const std::string& symbols);

  std::string_view find(FileKind, const elf::BuildId&) override { return {}; }
  void warn(std::string_view path, const Error& cause) override;

  Lines warnings;

 private:
  Lines folders_;
  std::vector<std::string_view> folder_views_;
  std::string sysroot_;
  symbolize::Symbolizer symbolizer_;
  std::map<std::string, symbolize::Binary*> binaries_;
};

}  // namespace unspool::testing
