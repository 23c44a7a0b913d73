// Finding the right files, and refusing the wrong ones.

#include <sstream>

#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Search : public ::testing::Test {
 protected:
  Lines nested_probe(Namer& namer) const {
    return namer.probes(workspace.path("shop"), workspace.path("full"))["probe_nested"];
  }

  process::Module module_of(const std::string& path, const std::string& original) const {
    return {.range = {bias, bias + 0x10000},
            .bias = bias,
            .path = path,
            .build_id = Namer().open(workspace.path(original)).file().build_id};
  }

  static constexpr uint64_t bias = 0x7f0000000000;
  Workspace workspace;
};

TEST_F(Search, RefusesADebugFileWithAnotherBuildId) {
  shell(workspace, R"(
    g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef01 -o full; strip full -o shop
    mkdir -p debug/.build-id/ab
    g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef02 -o debug/.build-id/ab/cdef01.debug)");
  Namer namer({workspace.path("debug")});
  EXPECT_THAT(nested_probe(namer),
              ElementsAre(" [the debug file has another build ID and is not used]"));
  EXPECT_THAT(namer.warnings, ElementsAre(HasSubstr("cdef01.debug: the debug file has another")));
}

TEST_F(Search, RefusesADebugLinkWithAnotherChecksum) {
  shell(workspace, R"(
    g++ -O2 -g $SHOP -Wl,--build-id=none -o full; objcopy --only-keep-debug full shop.debug
    objcopy --strip-debug --add-gnu-debuglink=shop.debug full shop; echo >> shop.debug)");
  Namer namer;
  EXPECT_THAT(nested_probe(namer),
              ElementsAre(HasSubstr("Cart::add(int) [the debug file has another checksum")));
}

TEST_F(Search, FollowsADebugLinkFromWhereASymbolicLinkLeads) {
  shell(workspace, R"(
    mkdir real; g++ -O2 -g $SHOP -o full; objcopy --only-keep-debug full real/shop.debug
    objcopy --strip-all --add-gnu-debuglink=real/shop.debug full real/shop; ln -s real/shop shop)");
  Namer namer;
  EXPECT_EQ(nested_probe(namer), shop_answers()["probe_nested"]);
}

TEST_F(Search, KeepsLinesWhenASplitFileIsMissingOrStale) {
  shell(workspace, R"(
    g++ -O2 -g -gsplit-dwarf -c $SHOP; g++ shop.o stock.o -o shop; cp shop full
    mv stock.dwo shop.dwo)");
  Namer namer;
  EXPECT_THAT(nested_probe(namer),
              ElementsAre("shop::Cart::add(int) " + place_of("shop.hpp", "tax")));
  EXPECT_THAT(namer.warnings,
              Contains("shop.dwo: the .dwo file is from another build and is not used"));
  EXPECT_THAT(namer.warnings, Contains("stock.dwo: the .dwo file is missing"));
}

TEST_F(Search, KeepsLinesWhenTheSupplementIsMissing) {
  shell(workspace, R"(
    g++ -O2 -g $SHOP -o shop; cp shop full; cp shop twin
    dwz -r -m common.debug shop twin; rm common.debug)");
  Namer namer;
  EXPECT_THAT(
      nested_probe(namer),
      ElementsAre(HasSubstr(place_of("shop.hpp", "tax")), HasSubstr(place_of("shop.cpp", "gross")),
                  "shop::Cart::add(int) " + place_of("shop.cpp", "add")));
  EXPECT_THAT(namer.warnings, ElementsAre("shop: its dwz supplement is missing"));
}

TEST_F(Search, NeedsOnlyTheBuildIdOfAFileThatIsGoneOrReplaced) {
  shell(workspace, R"(
    g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef01 -o full; g++ -O0 -g $SHOP -o replaced
    mkdir -p debug/.build-id/ab; objcopy --only-keep-debug full debug/.build-id/ab/cdef01.debug)");
  const Address address = bias + symbols_of(workspace.path("full")).at("probe_nested");
  for (const std::string& path : {workspace.path("gone"), workspace.path("replaced")}) {
    EXPECT_EQ(Namer({workspace.path("debug")}).frames(module_of(path, "full"), address),
              shop_answers()["probe_nested"]);
  }
  EXPECT_THAT(Namer().frames(module_of(workspace.path("gone"), "full"), address),
              ElementsAre(" [no such file or directory]"));
  EXPECT_THAT(Namer().frames(module_of(workspace.path("replaced"), "full"), address),
              ElementsAre(" [the file has another build ID]"));
}

TEST_F(Search, LooksUnderTheSysroot) {
  shell(workspace, R"(
    g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef01 -o full
    mkdir -p root/opt root/usr/lib/debug/.build-id/ab; strip full -o root/opt/shop
    objcopy --only-keep-debug full root/usr/lib/debug/.build-id/ab/cdef01.debug)");
  const Address address = bias + symbols_of(workspace.path("full")).at("probe_nested");
  EXPECT_EQ(Namer({}, workspace.path("root")).frames(module_of("/opt/shop", "full"), address),
            shop_answers()["probe_nested"]);
}

TEST_F(Search, LooksInAContainersOwnRootFirst) {
  REQUIRE_USER_NAMESPACES();
  // Inside, another program is mounted over ours, with a debug file that only exists there.
  shell(workspace, R"(
    mkdir app image; flags="-O1 -g -pie -fPIE -Wl,--build-id=none $P/waiter.c"
    gcc $flags -DNAME=outside -o app/waiter; gcc $flags -DNAME=inside -o image/waiter.debug
    objcopy --strip-all --add-gnu-debuglink=image/waiter.debug image/waiter.debug image/waiter)");
  const Child child({"unshare", "-Urm", "sh", "-c", "mount --bind image app && exec app/waiter"},
                    {.directory = workspace.root()});
  ASSERT_TRUE(child.wait_for_output("ready")) << child.err();
  Address function = 0;
  Address start = 0;
  std::istringstream(child.out()) >> std::hex >> function >> start;
  const std::string path = workspace.path("app/waiter");
  const process::Module module{
      .range = {start, function + 1}, .bias = start, .path = path, .process = child.pid()};
  EXPECT_THAT(Namer().frames(module, function),
              ElementsAre("inside " + place_of("waiter.c", "waiter")));
}

}  // namespace
}  // namespace unspool::testing
