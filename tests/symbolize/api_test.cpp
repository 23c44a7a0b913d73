#include <unspool/symbolizer.hpp>

#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(SymbolizerApi, NamesAnotherFileWithItsDebugFolder) {
  const Workspace workspace;
  shell(workspace, R"(
    g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef01 -o full; strip full -o shop
    mkdir -p debug/.build-id/ab; cp full debug/.build-id/ab/cdef01.debug)");
  const uint64_t address = symbols_of(workspace.path("full")).at("probe_nested");
  const symbolizer names(workspace.path("shop"), {workspace.path("debug")});

  const std::vector<frame> frames = names.frames_at(address);
  ASSERT_EQ(frames.size(), 3U);
  EXPECT_TRUE(frames[0].inlined());
  const frame& outer = frames[2];
  EXPECT_FALSE(outer.inlined());
  EXPECT_EQ(outer.function(), "shop::Cart::add(int)");
  EXPECT_EQ(outer.linkage_name(), "_ZN4shop4Cart3addEi");
  EXPECT_THAT(outer.file() + ":" + std::to_string(outer.line()),
              EndsWith(place_of("shop.cpp", "add")));
  EXPECT_NE(outer.column(), 0U);
  EXPECT_EQ(outer.module(), workspace.path("shop"));
  EXPECT_EQ(outer.offset(), address);

  const frame after_call = names.frames_at(address + 1, UNSPOOL_RETURN_ADDRESS).front();
  EXPECT_EQ(after_call.line(), frames[0].line());
  EXPECT_EQ(after_call.address(), address + 1);
  EXPECT_EQ(symbolizer(workspace.path("shop")).frames_at(address).front().problem(),
            "no debug information");

  unspool_symbolizer* handle =
      unspool_symbolizer_open(workspace.path("full").c_str(), nullptr, nullptr);
  int calls = 0;
  const auto stop = [](const unspool_frame*, void* count) {
    return ++*static_cast<int*>(count) + 6;
  };
  EXPECT_EQ(unspool_symbolizer_lookup(handle, address, UNSPOOL_EXACT_ADDRESS, stop, &calls), 7);
  EXPECT_EQ(calls, 1);
  unspool_symbolizer_close(handle);
}

TEST(SymbolizerApi, SaysWhyAFileCannotBeOpened) {
  EXPECT_THAT([] { symbolizer(sample("shop.cpp")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("shop.cpp: not an ELF file")));
  const char* error = nullptr;
  EXPECT_EQ(unspool_symbolizer_open(nullptr, nullptr, &error), nullptr);
  EXPECT_STREQ(error, "invalid argument");
  const unspool_symbolizer_options unsized{};
  EXPECT_EQ(unspool_symbolizer_open("/proc/self/exe", &unsized, nullptr), nullptr);
  unspool_symbolizer_close(nullptr);
}

void marker() {}

TEST(SymbolizerApi, TellsAReturnAddressFromAnExactOne) {
  const auto address = reinterpret_cast<uintptr_t>(marker);
  EXPECT_THAT(frames_at(address, UNSPOOL_EXACT_ADDRESS).back().function(), EndsWith("::marker()"));
  EXPECT_THAT(frames_at(address, UNSPOOL_RETURN_ADDRESS).back().function(),
              ::testing::Not(EndsWith("::marker()")));
  EXPECT_EQ(frames_at(0, UNSPOOL_RETURN_ADDRESS).front().module(), "");
}

}  // namespace
}  // namespace unspool::testing
