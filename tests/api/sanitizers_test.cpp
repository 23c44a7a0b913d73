#include <gtest/gtest.h>

#include "support/process.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

TEST(Sanitizers, ProgramsBuiltWithThemCanUseTheLibrary) {
  const Workspace workspace;
  for (const std::string compiler : {"g++", "clang++"}) {
    for (const std::string sanitizers : {"address,undefined", "thread"}) {
      const std::string built = workspace.build(
          "sanitized",
          {compiler, "-std=c++20", "-O1", "-g1", "-fsanitize=" + sanitizers,
           "-fno-sanitize-recover=all", source_path("tests/api/programs/sanitized.cpp")},
          unspool_flags());
      // Older sanitizers cannot cope with the address randomization of newer kernels.
      const Outcome outcome = run({"setarch", "-R", built});
      EXPECT_EQ(outcome.status, 0) << compiler << ' ' << sanitizers << ": " << outcome;
      EXPECT_EQ(outcome.err, "");
    }
  }
}

}  // namespace
}  // namespace unspool::testing
