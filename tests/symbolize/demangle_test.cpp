#include "symbolize/demangle.hpp"

#include <gmock/gmock.h>

namespace unspool::symbolize {
namespace {

std::string demangled(const std::string& name) {
  ScopedArena arena;
  return demangle(name, arena).data();
}

std::string repeated(const std::string& text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(Demangle, ReadsCppNamesWithSuffixes) {
  EXPECT_EQ(demangled("_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
  EXPECT_EQ(demangled("_Z4pokePi.cold"), "poke(int*) [clone .cold]");
  EXPECT_EQ(demangled("_Z4pokePi.isra.0"), "poke(int*) [clone .isra.0]");
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const char* name : {"", "i", "main", "main.cold", "_Z", "_Znonsense", "_Run"}) {
    EXPECT_EQ(demangled(name), name);
  }
}

TEST(Demangle, ReadsTypes) {
  ScopedArena arena;
  EXPECT_EQ(demangle_type("i", arena), "int");
  EXPECT_EQ(demangle_type("St13runtime_error", arena), "std::runtime_error");
  EXPECT_EQ(demangle_type("*N12_GLOBAL__N_14OopsE", arena), "(anonymous namespace)::Oops");
}

TEST(Demangle, ReadsRustNames) {
  EXPECT_EQ(demangled("_ZN4core3ptr13drop_in_place17h0123456789abcdefE"),
            "core::ptr::drop_in_place");
  EXPECT_EQ(demangled("_RNvCs1234_4shop8from_u32"), "shop::from_u32");
  EXPECT_EQ(demangled("_RNvCs1234_4shopu8gdel_5qa"), "shop::gödel");
}

TEST(Demangle, ReadsNamesOfTenThousandBytes) {
  const std::string word(10000, 'x');
  EXPECT_EQ(demangled("_Z10000" + word + "v"), word + "()");
  const std::string type(48, 't');
  EXPECT_EQ(demangled("_Z1fI" + repeated("48" + type, 200) + "Evv"),
            "void f<" + repeated(type + ", ", 199) + type + ">()");
}

TEST(Demangle, GivesUpOnNamesMadeToExhaustIt) {
  const std::string deep = "_Z1f" + repeated("P", 60000) + "i";
  EXPECT_EQ(demangled(deep), deep);
  const std::string nested = "_Z1f" + repeated("1aI", 15000) + "i" + repeated("E", 15000);
  EXPECT_EQ(demangled(nested), nested);
  // Each parameter is a pair of the one before.
  std::string doubling = "_Z1f1pIiiE";
  for (const char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += std::string("S_IS") + level + "_S" + level + "_E";
  }
  EXPECT_EQ(demangled(doubling), doubling);
  EXPECT_THAT(demangled(doubling.substr(0, 20)), ::testing::StartsWith("f(p<int, int>, p<p<"));
}

}  // namespace
}  // namespace unspool::symbolize
