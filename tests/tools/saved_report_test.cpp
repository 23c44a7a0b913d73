#include "tools/saved_report.hpp"

#include <gmock/gmock.h>

#include "report/print.hpp"
#include "report/written.hpp"
#include "support/workspace.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {
namespace {

using namespace ::testing;

std::string sample() {
  return testing::read_file(testing::source_path("tests/crash/samples/version-1.json"));
}

std::string rewritten(std::string_view text) {
  const SavedReport saved(text);
  return testing::written([&](Writer& out) { report::print_raw_json(out, saved.report()); });
}

std::string edited(const std::string& from, const std::string& to) {
  std::string text = sample();
  return text.replace(text.find(from), from.size(), to);
}

TEST(SavedReport, WhatIsReadIsWrittenAgain) {
  const std::string once = rewritten(sample());
  EXPECT_THAT(once, AllOf(HasSubstr(R"("rsp":"0x7ffd3c1a2f18")"),
                          HasSubstr(R"({"repeat":2,"times":37000},{"omitted":1200})"),
                          HasSubstr(R"("sender":77,"sender_name":"bash")")));
  EXPECT_EQ(rewritten(once), once);
  EXPECT_EQ(rewritten(edited("\"time\"", "\"added_later\": [{}], \"time\"")), once);
}

TEST(SavedReport, EachFaultIsNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {edited("\"version\": 1", "\"version\": 2"), "has format version 2"},
      {edited("unspool-report", "other"), "not an unspool report"},
      {edited("\"threads\"", "\"strands\""), "threads is missing"},
      {edited("\"0x55d0c8a1b38b\"", "7"), "threads[0].frames[1].address must be a string"},
      {edited("0x55d0c8a1b38b", "0x155d0c8a1b38b0000"), "must be a 64-bit number"},
      {edited("\"id\": 4122", "\"id\": 4294967296"), "threads[1].id is out of range"},
      {edited("\"repeat\": 2", "\"repeat\": 4"), "must count frames that precede it"},
      {edited("37000", "9223372036854775808"), "more than 16777216 frames"},
      {edited("5e1f", "5e1"), "modules[0].build_id must be pairs"},
      {edited("\"build_id\"", "\"image\": \"7f4x\", \"build_id\""), "image must be pairs"},
      {edited("\"shop\"", "shop"), "not valid JSON: parse error at line 6"},
      {edited("\"shop\"", std::string(100000, '[')), "nests more than 32 deep"},
      {sample().substr(0, 500), "truncated"}};
  for (const auto& [text, message] : cases) {
    try {
      rewritten(text);
      ADD_FAILURE() << "accepted, though " << message;
    } catch (const InputError& failure) {
      EXPECT_THAT(failure.what(), HasSubstr(message));
    }
  }
}

}  // namespace
}  // namespace unspool::tools
