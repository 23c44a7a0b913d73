// `unspool pid` with several processes.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

Words each(const std::string& member, const Outcome& outcome) {
  Words found;
  for (const std::string& line : lines_of(outcome.out))
    found.push_back(nlohmann::json::parse(line).at("process").at(member).dump());
  return found;
}

TEST(Processes, AreEachReportedOnceThoughOneFails) {
  const auto one = start({cases_program(), "spin"});
  const auto other = start({threads_program(), "wait"});
  const int last_thread = threads_of({"pid", pid_of(*other)}).rbegin()->first;
  const Words ids = {pid_of(*other), pid_of(*one), std::to_string(last_thread)};
  EXPECT_THAT(each("id", unspool(Words{"pid", "--json", "--samples=2"} + ids)),
              ElementsAre(ids[0], ids[1], ids[0], ids[1]));

  // No process can have so high an ID.
  const Outcome outcome = unspool(Words{"pid", "2147483647"} + ids);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "unspool: process 2147483647: no such process\n");
  EXPECT_THAT(outcome.out, AllOf(StartsWith("threads (pid "), HasSubstr("\n\ncases (pid ")));
  EXPECT_EQ(unspool({"pid", ids[0], "x"}).status, 2);
}

TEST(Processes, OfATreeAreFoundAndTheirStacksCountedTogether) {
  // The first child becomes a zombie, since `sleep` waits for nothing.
  const auto root =
      start({"sh", "-c", "true & sleep 60 & sh -c 'sleep 60 & echo ready; wait' & exec sleep 60"});
  const Words command = {"pid", "--children", pid_of(*root)};
  Outcome outcome;
  ASSERT_TRUE(eventually([&] {
    outcome = unspool(command + Words{"--json"});
    const Words names = each("name", outcome);
    return names.size() == 4 && std::ranges::count(names, "\"sleep\"") == 3;
  })) << outcome;
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(each("id", outcome).front(), pid_of(*root));
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value(
        lines_of(unspool(command + Words{"--folded", "--samples=5"}).out),
        ElementsAre(MatchesRegex("sh;.* 5"), MatchesRegex("sleep;.*nanosleep 15")));
  }));
}

TEST(Processes, OfATreeDoNotIncludeUnspoolItself) {
  const Outcome outcome =
      run({"sh", "-c", R"("$0" pid --json --children $$; exit $?)", staged_path("bin/unspool")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(each("name", outcome), ElementsAre(Not(HasSubstr("unspool"))));
}

}  // namespace
}  // namespace unspool::testing
