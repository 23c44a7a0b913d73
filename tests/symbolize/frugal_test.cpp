// What naming in this process costs in memory and system calls.

#include <regex>

#include "support/toolchain.hpp"
#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Frugal : public ::testing::Test {
 protected:
  void SetUp() override {
    shell(workspace,
          "plugin() { gcc -O1 -g -shared -fPIC $P/plugin.c -DNAME=$1 -Wl,--build-id=$2 -o $1; }\n"
          "plugin apple sha1; plugin lemon none");
  }

  void build(const Words& flags = {}) const {
    workspace.build("frugal", Words{"gcc", "-O1", "-g", sample("frugal.c")} + flags,
                    unspool_flags());
  }

  /// Copies of both plugins, in turn.
  std::string copies(int count) const {
    std::string names;
    for (int index = 0; index < count; ++index) {
      const std::string original = index % 2 == 0 ? "apple" : "lemon";
      const std::string name = original + std::to_string(index);
      std::filesystem::copy_file(workspace.path(original), workspace.path(name));
      names += " ./" + name;
    }
    return names;
  }

  Workspace workspace;
};

TEST_F(Frugal, TakesNoMemoryWhileThereAreNoDescriptors) {
  build();
  shell(workspace,
        "objcopy --only-keep-debug apple debug; objcopy -g --add-gnu-debuglink=debug apple");
  EXPECT_EQ(shell(workspace, "./frugal without-descriptors ./apple ./lemon"), "ok\n");
}

TEST_F(Frugal, ReusesTheMemoryOfClosedPlugins) {
  build();
  EXPECT_EQ(shell(workspace, "./frugal reload" + copies(600)), "ok\n");
}

TEST_F(Frugal, ReusesItWhileOtherThreadsNameAddresses) {
  build({"-pthread"});
  EXPECT_EQ(shell(workspace, "./frugal reload-beside-others" + copies(2500)), "ok\n");
}

TEST_F(Frugal, OpensEachLibraryOnceWithoutListingTheOthers) {
  REQUIRE_TOOL("strace");
  build();
  const std::string calls =
      shell(workspace, "strace -e trace=openat ./frugal load-all" + copies(200) + " 2>&1");
  EXPECT_THAT(calls, Not(HasSubstr("/maps")));
  // Once by the loader, and once by us.
  for (const std::string name : {"/apple0\"", "/lemon1\""}) {
    EXPECT_EQ(std::ranges::count_if(
                  lines_of(calls),
                  [&](const std::string& line) { return line.find(name) != std::string::npos; }),
              2);
  }
}

TEST_F(Frugal, MakesOnlyTheSystemCallsThatTheManualLists) {
  const std::string manual = read_file(source_path("docs/signal-safety.md"));
  const size_t start = manual.find("- A sandbox must allow");
  const std::string item = manual.substr(start, manual.find("\n- ", start) - start);
  const std::regex name("`(\\w+)`");
  std::string calls;
  for (std::sregex_iterator match(item.begin(), item.end(), name); match != decltype(match)();
       ++match)
    calls += "SYS_" + match->str(1) + ",";
  build({"-DDOCUMENTED_CALLS=" + calls});
  EXPECT_THAT(shell(workspace, "./frugal in-sandbox ./apple ./lemon"),
              ContainsRegex("in main at .*\nok\n"));
}

}  // namespace
}  // namespace unspool::testing
