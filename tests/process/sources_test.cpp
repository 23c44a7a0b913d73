// What the sources of a `Process` must agree on.

#include <gmock/gmock.h>
#include <unistd.h>

#include <memory>
#include <vector>

#include "process/live/live_process.hpp"
#include "process/local/this_process.hpp"
#include "process/module_identity.hpp"
#include "process/supplied_process.hpp"
#include "support/toolchain.hpp"

namespace unspool::process {
namespace {

const Module& module_at(Process& process, Address address) {
  return process.modules().modules()[process.modules().index_at(address).value()];
}

std::vector<int> threads_of(Process& process) {
  std::vector<int> ids;
  EXPECT_TRUE(process.for_each_thread([&](const Thread& thread) { ids.push_back(thread.id); }));
  return ids;
}

class Sources : public ::testing::Test {
 protected:
  Sources() { EXPECT_TRUE(local.list_modules() && local.tasks().open(Module::this_process)); }

  static constexpr uint64_t constant = 0x1122334455667788;
  const Address here = to_address(&constant);
  ThisProcess local{getpid()};
};

TEST_F(Sources, ThisProcessLooksTheSameFromOutside) {
  if (testing::is_emulated()) GTEST_SKIP() << "from outside, the process is the emulator";
  const auto live = std::make_unique<LiveProcess>();
  ASSERT_TRUE(live->open(getpid()) && live->list_modules(getpid()));
  for (Process* process : std::initializer_list<Process*>{&local, live.get()}) {
    uint64_t word = 0;
    EXPECT_TRUE(process->memory().read_word(here, word) && word == constant);
    EXPECT_FALSE(process->memory().read_word(8, word));
    EXPECT_THAT(threads_of(*process), ::testing::Contains(gettid()));
    EXPECT_EQ(process->name(), "process_test");
    EXPECT_TRUE(is_same_module(module_at(*process, here), module_at(local, here)));
    EXPECT_EQ(process->modules().modules().size(), local.modules().modules().size());
  }
  Module module = module_at(*live, here);
  EXPECT_TRUE(is_still_loaded(module, live->memory()));
  module.build_id_address += 1;
  EXPECT_FALSE(is_still_loaded(module, live->memory()));
}

TEST_F(Sources, ASuppliedFileGivesTheModuleThatIsLoaded) {
  const Module& loaded = module_at(local, here);
  ScopedArena storage;
  const Result<Module> supplied =
      SuppliedProcess(arch::host).open_module({.path = loaded.path, .bias = loaded.bias}, storage);
  ASSERT_TRUE(supplied) << supplied.error().message;
  EXPECT_FALSE(supplied->build_id.empty());
  EXPECT_TRUE(is_same_module(*supplied, loaded));
  EXPECT_EQ(supplied->build_id_address, loaded.build_id_address);
  EXPECT_EQ(identity_of(*supplied), identity_of(loaded));
}

TEST(Identity, GoesByThePlaceOnlyWithoutABuildId) {
  const Module one{.range = {0x1000, 0x3000}, .path = "/lib/a.so"};
  const Module moved{.range = {0x5000, 0x7000}, .path = one.path};
  const auto with_id = [](Module module, uint8_t id) {
    module.build_id = elf::BuildId({&id, 1});
    return identity_of(module);
  };
  EXPECT_NE(identity_of(one), identity_of(moved));
  EXPECT_EQ(with_id(one, 1), with_id(moved, 1));
  EXPECT_NE(with_id(one, 1), with_id(one, 2));
}

TEST(Identity, OfAFileIsTheSameWhereverAPluginIsLoaded) {
  Module one{.range = {0x1000, 0x3000}, .path = "/proc/self/exe", .process = Module::this_process};
  Module moved{.range = {0x5000, 0x7000}, .path = one.path, .process = Module::this_process};
  EXPECT_EQ(identity_of_file(one), identity_of_file(moved));
  moved.path = "/";
  EXPECT_NE(identity_of_file(one), identity_of_file(moved));
  one.build_id = moved.build_id = elf::BuildId(as_bytes("build"));
  EXPECT_EQ(identity_of_file(one), identity_of_file(moved));
  EXPECT_NE(identity_of(one), identity_of(moved));
}

}  // namespace
}  // namespace unspool::process
