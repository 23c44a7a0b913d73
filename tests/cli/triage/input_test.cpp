#include <sys/stat.h>

#include "cli/triage/crashes.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Triage, BadFilesAreNamedAndSkipped) {
  const std::string report = read_file(crash({bugs_program(), "charge"}));
  const std::string core = dump_core({bugs_program(), "charge"});
  fs::resize_file(core, fs::file_size(core) / 2);
  write_file(folder_ + "/.crash-shop-1-2.part", report);
  write_file(folder_ + "/empty", "");
  write_file(folder_ + "/half", report.substr(0, report.size() / 2));
  write_file(folder_ + "/notes", "Look at these.\n");
  ASSERT_EQ(mkfifo((folder_ + "/pipe").c_str(), 0600), 0);
  fs::copy_file(bugs_program(), folder_ + "/shop");
  fs::create_symlink("nothing", folder_ + "/stale");
  fs::create_symlink("/dev/zero", folder_ + "/zeros");

  const Outcome outcome = triage({"--json", folder_});
  EXPECT_EQ(outcome.status, 0) << outcome;
  const json found = json::parse(outcome.out);
  EXPECT_EQ(found["reports"], 1);
  EXPECT_THAT(texts_of(found["skipped"], "problem"),
              ElementsAre(HasSubstr("still being written"), "the core file is truncated",
                          "the file is empty", "the report is truncated", HasSubstr("neither"),
                          "not a regular file", "not a core file", HasSubstr("no such file"),
                          "not a regular file"));
  for (const std::string& file : texts_of(found["skipped"], "file"))
    EXPECT_THAT(outcome.err, HasSubstr("skipped " + file + ": "));
}

TEST_F(Triage, ItFailsOnlyIfNothingWasRead) {
  for (const std::string& path : {folder_, workspace_.path("missing")}) {
    const Outcome outcome = triage({path});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("no report or core was read"));
  }
  EXPECT_EQ(triage({}).status, 2);
}

TEST_F(Triage, AFileCountsOnceByWhateverNames) {
  const std::string first = crash({bugs_program(), "charge"});
  const std::string deep = folder_ + "/a/b";
  fs::create_directories(deep);
  fs::copy_file(first, deep + "/copy");
  fs::create_hard_link(deep + "/copy", folder_ + "/hard");
  fs::create_symlink(first, deep + "/soft");
  fs::create_directory_symlink(folder_, deep + "/loop");
  fs::copy_file(first, workspace_.path("outside"));
  fs::create_symlink(workspace_.path("outside"), deep + "/inside");

  EXPECT_EQ(findings({first, first})["reports"], 1);
  const json found = findings({first, deep, folder_, folder_ + "/.", workspace_.path("outside")});
  EXPECT_EQ(found["reports"], 3);
  EXPECT_EQ(found["skipped"], json::array());
}

TEST_F(Triage, ABadReportCostsNoOtherInItsFile) {
  const std::string path = crash({bugs_program(), "charge"});
  const std::string report = read_file(path);
  std::string many;
  for (int count = 0; count < 100; ++count) many += report;
  write_file(path, "\xef\xbb\xbf" + json::parse(report).dump(2) + "\r\n" + many +
                       report.substr(0, 300) + many);
  const json found = findings({path});
  EXPECT_EQ(found["reports"], 201);
  EXPECT_THAT(texts_of(found["skipped"], "problem"),
              ElementsAre("the report is truncated (in part: 201 read)"));
}

TEST_F(Triage, AReportOfManyThreadsIsReadAsOneOfFew) {
  const std::string path = crash({bugs_program(), "charge"});
  std::string threads;
  for (int count = 0; count < 300; ++count) threads += R"(,{"id":7,"name":"]\"}","frames":[]})";
  std::string report = read_file(path);
  const size_t end = report.find(R"(],"functions")");
  report.insert(end, threads);
  write_file(path + "-many", report);
  write_file(path + "-cut", report.substr(0, end + threads.size() / 2));
  write_file(path + "-lost", report.replace(end, threads.size(), threads.size(), '\0'));

  const json found = findings({folder_});
  EXPECT_EQ(found["groups"].at(0)["count"], 2);
  EXPECT_THAT(texts_of(found["skipped"], "file"), ElementsAre(path + "-cut", path + "-lost"));
}

TEST_F(Triage, ATimeInMillisecondsIsRefused) {
  const std::string path = crash({bugs_program(), "charge"});
  json report = json::parse(read_file(path));
  report["time"] = 1700000000000;
  write_file(path, report.dump());
  EXPECT_THAT(triage({path}).err, HasSubstr("time must be seconds since 1970"));
}

TEST_F(Triage, ACoreHasTheTimeOfItsFile) {
  output_of({"touch", "-d", "@1700000000", dump_core({bugs_program(), "charge"})});
  EXPECT_EQ(groups().at(0)["first_time"], 1700000000);
}

}  // namespace
}  // namespace unspool::testing
