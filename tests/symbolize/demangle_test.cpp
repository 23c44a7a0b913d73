#include "symbolize/names/demangle.hpp"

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

void expect_names(std::initializer_list<std::pair<const char*, const char*>> names) {
  for (const auto& [symbol, name] : names) EXPECT_EQ(demangled(symbol), name) << symbol;
}

// The symbols below are from compilers that the tests cannot count on.

TEST(Demangle, ReadsCoroutinesOfOtherVersionsOfGcc) {
  expect_names({
      {"_ZN4shop5outerEPZNS_5outerEPiE23_ZN4shop5outerEPi.frame.actor",
       "shop::outer(int*) [clone .actor]"},
      {"_ZN4shop9fetch_rowEPNS_27_ZN4shop9fetch_rowEPi.FrameE.destroy.isra.0.cold",
       "shop::fetch_row(int*) [clone .destroy] [clone .isra.0] [clone .cold]"},
      {"_ZZ4mainENUlPT_E_clEPZ4mainENS1_38_ZZ4mainENKUlPT_E_clIiEE4TaskS0_.FrameE.actor",
       "Task main::{lambda(auto:1*)#1}::operator()<int>(int*) const [clone .actor]"},
      {"_ZZN4shop5outerEPNS_23_ZN4shop5outerEPi.FrameEEN1L2goEPi",
       "shop::outer(int*)::L::go(int*)"},
  });
}

TEST(Demangle, ReadsTheConstraintsOfGcc) {
  expect_names({
      {"_Z1jITkSt14convertible_toIlEiEvT_PS0_S0_", "void j<int>(int, int*, int)"},
      {"_Z1iITkN1n2NeEI1PEiEvT_PS1_PcS4_", "void i<int>(int, P*, char*, char*)"},
      {"_Z1rIiQrQT__Xfp_RN1n2NeEI1PEEEvPS0_PS2_S4_", "void r<int>(int*, P*, P*)"},
      {"_Z2srITkSt8integrali1QEvT_St17integral_constantIiXsrNT0_1A1BE1vEEP1PS8_PS3_",
       "void sr<int, Q>(int, std::integral_constant<int, Q::A::B::v>, P*, P*, Q*)"},
  });
}

TEST(Demangle, ReadsRecentAdditionsToTheGrammar) {
  expect_names({
      {"_Z2biDB7_DU129_P1PS2_S_", "bi(_BitInt(7), unsigned _BitInt(129), P*, P*, _BitInt(7))"},
      {"_Z1hITkSt8integraliEvDF16_P1PS1_", "void h<int>(_Float16, P*, P*)"},
      {"_Z2eiUa9enable_ifIXgtfL0p_Li0EEEiP1PS0_", "ei(int, P*, P*)"},
      {"_ZN1SIiEF2frES0_P1PS2_Qsr3stdE8integralIT_E", "S<int>::fr(S<int>, P*, P*)"},
      {"_ZNH1SIiE2m2ITkSt8copyableRS0_EEvOT_P1PS6_", "void S<int>::m2<S<int>&>(S<int>&, P*, P*)"},
      {"_ZW4shopW4cart3topITkN2nsS0_1CEiEvT_S0_1GPS4_S5_",
       "void top@shop.cart<int>(int, G@shop.cart, G@shop.cart*, G@shop.cart*)"},
      {"_ZNSt3__110unique_ptrI1PNS_14default_deleteIS1_EEEC2B9nqe220108ILb1EvEEPS1_",
       "std::__1::unique_ptr<P, std::__1::default_delete<P> >::unique_ptr<true, void>(P*)"},
      {"_ZN1z1tITkSt8integraliEEvT_.llvm.42@V_1.0", "void z::t<int>(int) [clone .llvm.42]@V_1.0"},
  });
  ScopedArena arena;
  EXPECT_EQ(demangle_type("Z1fITkSt8integraliEvT_E4Oops", arena), "f<int>(int)::Oops");
}

TEST(Demangle, LeavesOutWhatIsUncertain) {
  expect_names({
      // An expression that libiberty cannot print.
      {"_Z2soIXadsoKiL_ZL2gvEEEEvP1PS2_", "void so<...>(P*, P*)"},
      // The last parameter is an int* if clang wrote this, and a char* if gcc did.
      {"_Z1kITkSt14convertible_toIlEiEvPT_PcS2_", "k<int>"},
      {"_ZN4shop3putIiEEvDz", "shop::put<int>"},
      // A substitution for nothing.
      {"_Z2piIJicEEvT_P1PS3_", "pi<...>"},
      {"_ZNS5_3putEv", "_ZNS5_3putEv"},
  });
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
  EXPECT_EQ(demangled("_Z1f" + repeated("P", 60000) + "i"), "f");
  for (const auto& [start, level] :
       {std::pair{"_Z", "Z"}, {"_Z", "Th0_"}, {"_Z1fI", "J"}, {"_Z1fI", "Tp"}, {"_Z1fIQ", "nt"}}) {
    const std::string deep = start + repeated(level, 15000);
    EXPECT_EQ(demangled(deep), deep);
  }
  std::string frames = "_Z1fv";
  while (frames.size() < 60000) {
    frames = "_Z1fP" + std::to_string(frames.size() + 6) + frames + ".Frame";
  }
  EXPECT_THAT(demangled(frames), ::testing::StartsWith("f"));
  const std::string nested = "_Z1f" + repeated("1aI", 15000) + "i" + repeated("E", 15000);
  EXPECT_EQ(demangled(nested), "f");
  // Each parameter is a pair of the one before.
  std::string doubling = "_Z1f1pIiiE";
  for (const char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += std::string("S_IS") + level + "_S" + level + "_E";
  }
  EXPECT_EQ(demangled(doubling), "f");
  EXPECT_THAT(demangled(doubling.substr(0, 20)), ::testing::StartsWith("f(p<int, int>, p<p<"));
}

}  // namespace
}  // namespace unspool::symbolize
