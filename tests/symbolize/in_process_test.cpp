// A program that names its own addresses through libunspool.so, at awkward moments.

#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::MatchesRegex;

class InProcess : public ::testing::Test {
 protected:
  void build_host(const std::string& flag = "-Wl,--build-id") {
    workspace.build("host", {"gcc", "-O1", "-g", "-Wl,-z,now", flag, sample("host.c")},
                    unspool_flags());
  }

  void build_plugin(const std::string& name, const std::string& flag = "-Wl,--build-id") {
    workspace.build(
        name, {"gcc", "-O1", "-g", "-shared", "-fPIC", flag, "-DNAME=" + name, sample("plugin.c")});
  }

  Lines run_host(const std::string& arguments) {
    return lines_of(shell(workspace, "./host " + arguments));
  }

  static std::string in_plugin(const std::string& name) {
    return name + " " + place_of("plugin.c", "plugin") + " []";
  }

  Workspace workspace;
  const std::string own = "own " + place_of("host.c", "own") + " []";
  const ::testing::Matcher<std::string> in_libc = MatchesRegex("qsort [a-z]+\\.c:[1-9][0-9]* ..");
};

TEST_F(InProcess, NamesFromAHandlerOnASmallStackWithoutMalloc) {
  build_host();
  EXPECT_THAT(run_host("in-handler"), ElementsAre(own, in_libc));
}

TEST_F(InProcess, DoesSoWithOnlyAnIndexWhichMayBeCutShort) {
  build_host();
  shell(workspace, "$UNSPOOL index host; strip host");
  EXPECT_THAT(run_host("in-handler"), ElementsAre(own, in_libc));
  EXPECT_THAT(run_host("starve"), ElementsAre(own));
  shell(workspace, "head -c 8192 /dev/zero >> host.gsym");
  EXPECT_THAT(run_host("truncate host.gsym"),
              ElementsAre(own, own, " :0 [the file changed while it was open]"));
}

TEST_F(InProcess, NamesALibraryLoadedLaterByARelativePath) {
  build_host();
  build_plugin("apple");
  EXPECT_THAT(run_host("load-late ./apple"), ElementsAre(own, in_plugin("apple")));
}

TEST_F(InProcess, NamesThePluginThatIsLoadedNow) {
  build_host();
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build_plugin("apple", flag);
    build_plugin("lemon", flag);
    EXPECT_THAT(run_host("swap-plugins apple lemon apple"),
                ElementsAre(in_plugin("apple"), in_plugin("lemon"), in_plugin("apple")));
  }
}

TEST_F(InProcess, NamesAProgramThatWasDeletedOrReplaced) {
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build_host(flag);
    shell(workspace, "cp host spare; g++ -g $SHOP -o other");
    EXPECT_THAT(run_host("replace host other"), ElementsAre(own));
    shell(workspace, "mv spare host");
    EXPECT_THAT(run_host("replace host"), ElementsAre(own));
  }
}

TEST_F(InProcess, SurvivesTheTruncationOfAMappedFile) {
  build_host();
  shell(workspace,
        "objcopy --only-keep-debug host debug; objcopy -S --add-gnu-debuglink=debug host");
  EXPECT_THAT(run_host("truncate debug"),
              ElementsAre(own, own, " :0 [the file changed while it was open]"));
}

TEST_F(InProcess, ReleasesItsMemory) {
  build_host();
  EXPECT_THAT(run_host("release"), ElementsAre(in_libc, in_libc));
}

TEST_F(InProcess, RecoversFromEachLackOfMemoryAndDescriptors) {
  build_host("-gz=zlib");
  EXPECT_THAT(run_host("starve"), ElementsAre(own));
}

TEST_F(InProcess, NamesGeneratedCodeFromAGrowingPerfMap) {
  build_host();
  const std::string unknown = " :0 [the address is in no module]";
  EXPECT_THAT(run_host("just-in-time"),
              ElementsAre(unknown, "JS:~render app.js:3 :0 [generated at run time]", unknown,
                          "JS:*render app.js:3 :0 [generated at run time]"));
}

}  // namespace
}  // namespace unspool::testing
