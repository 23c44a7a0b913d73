#include <gmock/gmock.h>

#include <regex>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

const Words ours{"-I" + source_path("include/unspool/compat"), "-L" + staged_path("lib/unspool"),
                 "-lexecinfo", "-Wl,-rpath," + staged_path("lib/unspool")};

Words compile(const std::string& name) {
  return target_gcc() + Words{source_path("tests/compat/execinfo/programs/" + name)};
}

void expect_named_chain(const Outcome& outcome) {
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const auto& [text, gap] : {std::pair(outcome.out, " "), std::pair(outcome.err, " ?")}) {
    const std::vector<std::string> lines = lines_of(text);
    size_t index = 0;
    for (const std::string name : {"fifth", "fourth", "third", "second", "first", "main"}) {
      EXPECT_THAT(lines.at(index++),
                  ::testing::MatchesRegex(".*/chain\\(" + name + "\\+0x[0-9a-f]+\\)" + gap +
                                          "\\[0x[0-9a-f]+\\]"));
    }
    EXPECT_THAT(lines.back(), ::testing::HasSubstr("(_start+"));
  }
}

TEST(Execinfo, NamesStaticFunctionsWhenLinked) {
  const Workspace workspace;
  expect_named_chain(run(on_target({workspace.build("chain", compile("chain.c"), ours)})));
}

TEST(Execinfo, NamesStaticFunctionsWhenPreloaded) {
  const Workspace workspace;
  const std::string preload = "LD_PRELOAD=" + staged_path("lib/unspool/libexecinfo.so.1");
  expect_named_chain(run(on_target({workspace.build("chain", compile("chain.c"))}),
                         {.environment = {is_emulated() ? "QEMU_SET_ENV=" + preload : preload}}));
}

TEST(Execinfo, FormatsEqualGlibcs) {
  const Workspace workspace;
  const auto masked_output = [&](const Words& position, const Words& libraries) {
    // Both builds must be laid out alike, so both need our library, but only one before libc.
    const std::string built = workspace.build(
        "formats", compile("formats.c") + position + Words{"-rdynamic", "-Wl,--no-as-needed"},
        libraries);
    return std::regex_replace(output_of(on_target({built})), std::regex("\\[0x[0-9a-f]{5,}\\]"),
                              "[address]");
  };
  for (const Words& position : {Words{"-fPIE", "-pie"}, Words{"-fno-pie", "-no-pie"}}) {
    const std::string theirs = masked_output(position, Words{"-lc"} + ours);
    EXPECT_THAT(theirs, ::testing::HasSubstr("(exported_function+0) [address]"));
    EXPECT_EQ(masked_output(position, ours), theirs);
  }
}

}  // namespace
}  // namespace unspool::testing
