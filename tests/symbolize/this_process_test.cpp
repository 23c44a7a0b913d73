#include "symbolize/this_process.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <thread>

extern "C" {
// In the usual section, AddressSanitizer would count its padding into the size.
[[gnu::section("unpadded")]] int named_variable[4] = {1};
[[gnu::noinline]] int named_function(int value) { return value + named_variable[1]; }
}

namespace unspool::symbolize::this_process {
namespace {

std::string symbol_name(Address address) {
  std::string name;
  symbol_at(address, [&](const Place&, const Symbol& symbol) { name = symbol.name; });
  return name;
}

std::string function_name(Address address) {
  std::string name;
  calls_at(address,
           [&](const Place&, std::span<const Call> calls) { name = calls.back().function; });
  return name;
}

const Address function = reinterpret_cast<Address>(named_function);

TEST(ThisProcess, NamesFunctionsAndVariables) {
  EXPECT_EQ(symbol_name(function + 1), "named_function");
  EXPECT_EQ(function_name(function + 1), "named_function");
  symbol_at(to_address(&named_variable[2]), [](const Place& place, const Symbol& symbol) {
    EXPECT_EQ(symbol.name, "named_variable");
    EXPECT_EQ(symbol.start, to_address(named_variable));
    EXPECT_EQ(symbol.size, sizeof named_variable);
    EXPECT_THAT(std::string(place.module_path), ::testing::EndsWith("symbolize_test"));
  });
  EXPECT_EQ(symbol_name(8), "");
}

TEST(ThisProcess, PrefersTheNamesThatProgramsCall) {
  void* library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  for (const char* name : {"abort", "raise", "free", "malloc", "nanosleep", "write"}) {
    EXPECT_EQ(symbol_name(to_address(dlsym(library, name))), name);
  }
}

TEST(ThisProcess, ReleaseWaitsForNobodyAndFreesNothingInUse) {
  calls_at(function, [](const Place&, std::span<const Call> calls) {
    EXPECT_FALSE(release());
    EXPECT_EQ(calls.back().function, "named_function");
  });
  EXPECT_TRUE(release());
}

TEST(ThisProcess, ServesThreadsWhileItIsReleased) {
  std::vector<std::jthread> threads;
  for (int count = 3; count > 0; --count) {
    threads.emplace_back([] {
      for (int round = 0; round < 100; ++round) {
        EXPECT_EQ(function_name(function + round % 4), "named_function");
        EXPECT_EQ(symbol_name(function + round % 4), "named_function");
        if (round % 10 == 0) release();
      }
    });
  }
  threads.clear();
  EXPECT_TRUE(release());
}

}  // namespace
}  // namespace unspool::symbolize::this_process
