#include "symbolize/names/function_names.hpp"

#include <gtest/gtest.h>

namespace unspool::symbolize {
namespace {

TEST(FunctionNames, AreOneForVariantsAndCopiesOnly) {
  const auto expect = [](bool are_one, std::string_view one, std::string_view other) {
    EXPECT_EQ(are_one_function(one, other), are_one) << one << ' ' << other;
    EXPECT_EQ(hash_function_name(one) == hash_function_name(other), are_one) << one << ' ' << other;
  };
  expect(true, "_ZN4CartC1Ev", "_ZN4CartC2Ev");
  expect(true, "_ZN4shop3BoxIiED1Ev", "_ZN4shop3BoxIiED2Ev.cold");
  expect(true, "_ZN4CartC1IiEET_", "_ZN4CartC2IiEET_");
  expect(true, "glob@@GLIBC_2.27", "glob.part.0");
  expect(false, "_ZN4CartD0Ev", "_ZN4CartD1Ev");
  expect(false, "_ZN3hal8readADC1Ev", "_ZN3hal8readADC2Ev");
  expect(false, "_ZN4a..b17h0123456789abcdefE", "_ZN4a..c17h0123456789abcdefE.llvm.7");
}

TEST(FunctionNames, HaveABareIdentifierIfTheyAreMangled) {
  EXPECT_EQ(bare_identifier("_ZL5storeP4Cart"), "store");
  EXPECT_EQ(bare_identifier("_ZNK12_GLOBAL__N_14Cart3addEi"), "add");
  EXPECT_EQ(bare_identifier("_ZN4shopL3putIiEEvv"), "put");
  EXPECT_EQ(bare_identifier("store"), "");
}

}  // namespace
}  // namespace unspool::symbolize
