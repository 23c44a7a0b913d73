#pragma once

#include <gmock/gmock.h>

#include <iterator>
#include <sstream>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {

enum class Headers { ours, debian };

inline std::string drop_in_folder() { return staged_path("lib/unspool"); }

/// Links with our libraries, whose pkg-config name is `package`, whichever headers are used.
inline Words unwind_flags(Headers headers, const std::string& package = "libunwind-generic") {
  const RunOptions options{.environment = {"PKG_CONFIG_PATH=" + drop_in_folder() + "/pkgconfig"}};
  std::istringstream text(output_of({"pkg-config", "--libs", package}, options));
  const Words flags(std::istream_iterator<std::string>(text), {});
  return headers == Headers::ours ? flags + Words{"-I" + source_path("include/unspool/compat")}
                                  : flags;
}

inline std::string build_program(const Workspace& workspace, const std::string& name,
                                 const Words& flags, const std::string& output = "") {
  return workspace.build(
      output.empty() ? name : output,
      target_gcc() + Words{"-std=gnu2x", "-D_GNU_SOURCE", "-O2", "-Wall", "-Werror", "-pthread",
                           "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-fPIE", "-pie",
                           source_path("tests/compat/libunwind/programs/" + name + ".c")},
      flags);
}

/// The programs check for themselves, and say only "ok".
inline void expect_ok(const Words& command) {
  const Outcome outcome = run(on_target(command));
  EXPECT_EQ(outcome.out + outcome.err, "ok\n") << outcome;
}

}  // namespace unspool::testing
