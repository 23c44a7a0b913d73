#include <dlfcn.h>

#include "symbolize/samples.hpp"
#include "symbolize/this_process.hpp"

namespace unspool::testing {
namespace {

class Symbols : public ::testing::Test {
 protected:
  void build(const std::string& afterwards, const std::string& flags = "") {
    shell(workspace, "gcc -shared -nostdlib $P/labels.s -o full " + flags + "; cp full library\n" +
                         afterwards);
    symbols = symbols_of(workspace.path("full"));
  }

  /// The name at an offset from a symbol; empty if there is none.
  std::string at(const std::string& symbol, uint64_t offset) {
    const auto found = namer.open(workspace.path("library")).symbol_at(symbols.at(symbol) + offset);
    return found ? std::string(found->name) : "";
  }

  Workspace workspace;
  Namer namer;
  std::map<std::string, uint64_t> symbols;
};

TEST_F(Symbols, PreferThePublicNameAndStopAtTheirEnd) {
  build("");
  EXPECT_EQ(at("exported", 0), "exported");
  EXPECT_EQ(at("inner_label", 0), "exported");
  EXPECT_EQ(at("exported", 15), "exported");
  EXPECT_EQ(at("exported", 16), "");
  EXPECT_EQ(at("sizeless", 15), "sizeless");
  EXPECT_EQ(at("internal", 15), "internal");
  EXPECT_EQ(at("internal", 16), "");
  EXPECT_EQ(at("table", 23), "table");
  EXPECT_EQ(at("table", 24), "");
}

TEST_F(Symbols, OfAStrippedLibraryNeverNameANeighbour) {
  build("strip library");
  EXPECT_EQ(at("exported", 15), "exported");
  EXPECT_EQ(at("sizeless", 0), "sizeless");
  EXPECT_EQ(at("internal", 0), "");
}

TEST_F(Symbols, ComeFromTheDebugFileOfAStrippedLibrary) {
  build("objcopy --only-keep-debug full debug; objcopy -S --add-gnu-debuglink=debug library");
  EXPECT_EQ(at("exported", 0), "exported");
  EXPECT_EQ(at("sizeless", 15), "sizeless");
  EXPECT_EQ(at("internal", 0), "internal");
}

TEST_F(Symbols, AreFoundWithoutSectionHeaders) {
  for (const std::string style : {"gnu", "sysv"}) {
    build("llvm-objcopy --strip-sections library", "-Wl,--hash-style=" + style);
    Namer fresh;
    symbolize::Binary& binary = fresh.open(workspace.path("library"));
    EXPECT_EQ(binary.symbol_at(symbols.at("exported") + 3).value_or({}).name, "exported");
    EXPECT_EQ(binary.symbol_at(symbols.at("table")).value_or({}).name, "table");
  }
}

TEST(Vdso, IsNamedFromMemory) {
  void* vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
  ASSERT_NE(vdso, nullptr);
  void* function = dlsym(vdso, "__vdso_clock_getres");
  if (function == nullptr) function = dlsym(vdso, "__kernel_clock_getres");
  symbolize::this_process::calls_at(to_address(function), [](const auto&, auto calls) {
    EXPECT_THAT(std::string(calls.back().function), ::testing::EndsWith("clock_getres"));
  });
}

}  // namespace
}  // namespace unspool::testing
