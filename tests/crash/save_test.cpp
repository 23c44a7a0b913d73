#include "crash/reporting/save.hpp"

#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace unspool::crash {
namespace {

using namespace ::testing;

TEST(Save, NeverOverwritesAndKeepsTheNameInsideTheFolder) {
  const testing::Workspace workspace;
  const std::string taken = workspace.path("crash-.._a_b-5-7.json");
  testing::write_file(taken, "earlier");
  testing::write_file(workspace.path(".crash-.._a_b-5-7.part"), "abandoned");

  FixedString<4096> path;
  const report::Report report{.process_id = 7, .process_name = "../a\nb", .time = 5};
  ASSERT_TRUE(save_report(report, workspace.root().native(), path));
  EXPECT_EQ(path.view(), workspace.path("crash-.._a_b-5-7-2.json"));
  EXPECT_THAT(testing::read_file(path.view()), StartsWith("{\"format\":\"unspool-report\""));
  EXPECT_EQ(testing::read_file(taken), "earlier");
  const std::filesystem::directory_iterator files(workspace.root());
  EXPECT_EQ(std::distance(begin(files), end(files)), 3);
}

}  // namespace
}  // namespace unspool::crash
