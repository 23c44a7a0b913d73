// Against elfutils' own server. It listens on every interface, so it gets a network of its own
// that has only loopback, and its clients join that.

#include <thread>

#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

TEST(Debuginfod, SuppliesDebugFilesAndTheirSupplements) {
  REQUIRE_USER_NAMESPACES();
  const Workspace workspace;
  shell(workspace, R"(
    mkdir served; g++ -O2 -g $SHOP -o served/shop; cp served/shop twin
    dwz -m served/common -M /nowhere/common served/shop twin; strip served/shop -o shop)");
  const std::string port = "8002";
  // With no servers of its own to ask.
  const Child server({"unshare", "--user", "--map-root-user", "--net", "sh", "-ec",
                      "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; exec debuginfod -F -p " +
                          port + " -d index.sqlite served"},
                     {.environment = {"DEBUGINFOD_URLS="}, .directory = workspace.root()});
  ASSERT_TRUE(server.wait_for_output("started http server")) << server.err();

  const std::string command = staged_path("bin/unspool") + " addr2line -fiCse shop probe_nested";
  const std::string url = "http://127.0.0.1:" + port;
  int caches = 0;  // A new one each time, since it remembers misses too.
  const auto ask = [&](Lines words, const std::string& servers) {
    words.insert(words.begin(), {"nsenter", "--user", "--net", "--preserve-credentials", "--target",
                                 std::to_string(server.pid())});
    const std::string cache = workspace.path("cache" + std::to_string(++caches));
    return run(words, {.environment = {"DEBUGINFOD_URLS=" + servers, "no_proxy=127.0.0.1",
                                       "DEBUGINFOD_CACHE_PATH=" + cache},
                       .directory = workspace.root()});
  };

  Outcome outcome;
  for (int tries = 0; tries < 200; ++tries) {  // Until the server has scanned its folder.
    outcome = ask({"sh", "-c", command}, url);
    if (outcome.err.empty()) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, HasSubstr("int shop::tax<int>(int)\n" + place_of("shop.hpp", "tax")));

  const Outcome on_terminal = ask({"script", "-qec", command, "/dev/null"}, url);
  EXPECT_THAT(on_terminal.out, HasSubstr("Downloading debug file"));
  EXPECT_THAT(on_terminal.out, HasSubstr(place_of("shop.hpp", "tax")));

  EXPECT_EQ(ask({"sh", "-c", command}, "").out, "??\n??:0\n");

  EXPECT_EQ(ask({staged_path("bin/unspool"), "index", "shop"}, url).err, "");
  const Outcome indexed = ask(
      {"script", "-qec", staged_path("bin/unspool") + " addr2line -e shop main", "/dev/null"}, url);
  EXPECT_THAT(indexed.out, HasSubstr("shop.cpp:"));
  EXPECT_THAT(indexed.out, ::testing::Not(HasSubstr("Downloading")));
}

}  // namespace
}  // namespace unspool::testing
