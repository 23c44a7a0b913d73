// Addresses that no call has left on the stack.

#include <gmock/gmock.h>

#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class PlantedAddresses : public RoutePrograms {
 protected:
  const std::string built_ =
      build({"planted.c", "planted.S"}, {"-g", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE"});
};

TEST_F(PlantedAddresses, ThatAssemblyHasPushedAreCrossed) { passes({built_, "pushed_words"}); }

TEST_F(PlantedAddresses, ThatStartAFiberEndItsWalk) {
  const Outcome outcome = run(on_target({built_, "fiber_starts"}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex("in jump_to_stack [^\n]*\\[not a call"));
  EXPECT_THAT(outcome.out, ContainsRegex("in packed_function [^\n]*\\[not a call"));
  EXPECT_THAT(outcome.out, ContainsRegex("in ordinary_function [^\n]*\\[not a call"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("interrupted")));
}

}  // namespace
}  // namespace unspool::testing
