#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

TEST(Exceptions, TheThrowSiteIsKeptWhereverTheExceptionGoes) {
  const Workspace workspace;
  const std::string binary = workspace.build(
      "throws", {"g++", "-std=c++20", "-O1", "-g", "-pthread", program_source("throws.cpp")},
      Words{"-lunspool-exceptions"} + unspool_flags());
  const auto site = [&](const char* how) { return output_of({binary, how}); };

  EXPECT_THAT(lines_of(site("plain")).at(0), EndsWith(place_of("throws.cpp", "throw 7")));
  EXPECT_THAT(functions_in(site("library")), IsSupersetOf({"ask_library", "main"}));
  for (const char* how : {"rethrow", "nested", "future"}) {
    EXPECT_EQ(functions_in(site(how)).at(0), "throw_counted") << how;
  }
  EXPECT_THAT(functions_in(site("future")), Not(Contains("main")));
  EXPECT_EQ(site("many"), "");
  EXPECT_EQ(site("nothing"), "");
}

}  // namespace
}  // namespace unspool::testing
