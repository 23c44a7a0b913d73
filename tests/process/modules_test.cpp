#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/mman.h>

#include <set>

#include "process/local/local_memory.hpp"
#include "process/local/mapped_modules.hpp"
#include "process/module_file.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::process {
namespace {

using testing::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators.

std::set<uint64_t> biases_known_to_the_loader() {
  std::set<uint64_t> biases;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* into) {
        static_cast<std::set<uint64_t>*>(into)->insert(info->dlpi_addr);
        return 0;
      },
      &biases);
  return biases;
}

class Plugin : public ::testing::Test {
 protected:
  ~Plugin() override { dlclose(handle); }

  /// With gaps between its segments, as is usual on AArch64.
  std::string build(const std::string& padding) const {
    return workspace.build(
        "plugin.so",
        testing::target_gcc() +
            testing::Words{"-shared", "-fPIC", "-Wl,--build-id,-z,max-page-size=65536",
                           "-DPADDING=" + padding,
                           testing::source_path("tests/unwind/programs/frame_kinds.c")});
  }

  testing::Workspace workspace;
  std::string path = build("100");
  void* handle = dlopen(path.c_str(), RTLD_NOW);
  Address function = to_address(dlsym(handle, "kinds_run"));
};

TEST(LocalModules, AreThoseOfTheLoaderAndAllCameWithTheProgram) {
  std::set<uint64_t> biases;
  ASSERT_TRUE(for_each_local_module([&](const LocalModule& module) {
    biases.insert(module.bias);
    EXPECT_TRUE(module.permanent) << module.path;
  }));
  EXPECT_EQ(biases, biases_known_to_the_loader());
  EXPECT_FALSE(find_local_module(to_address(&biases)));
}

TEST_F(Plugin, IsNotPermanentAndIsFoundWithoutTheLoaderToo) {
  const LocalModule module = *find_local_module(function);
  EXPECT_FALSE(module.permanent);
  EXPECT_EQ(module.path, path);
  const LocalModule mapped = *find_mapped_module(function);
  EXPECT_EQ(mapped.range, module.range);
  EXPECT_EQ(mapped.bias, module.bias);
  EXPECT_EQ(mapped.path, path);

  dlclose(std::exchange(handle, dlopen(nullptr, RTLD_NOW)));
  EXPECT_FALSE(find_local_module(function));
  EXPECT_FALSE(find_mapped_module(function));
}

TEST_F(Plugin, AFileWithAnotherBuildIdIsNeverOpened) {
  Module module = *find_local_module(function);
  ScopedArena arena;
  EXPECT_EQ(open_module_file(module, arena)->path, path);

  std::filesystem::remove(path);
  build("200");
  if (const auto file = open_module_file(module, arena)) {
    EXPECT_EQ(file->image.build_id(), module.build_id);
  }
  module.process = Module::no_process;
  EXPECT_EQ(open_module_file(module, arena).error().kind, ErrorKind::mismatch);
}

TEST(LocalMemory, ReadsOnlyWhatIsReadable) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* pages =
      static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_NONE);
  LocalMemory memory;
  uint64_t word = 1;
  EXPECT_TRUE(memory.read_word(to_address(pages + page - 8), word));
  EXPECT_EQ(word, 0U);
  for (const Address address : {to_address(pages + page - 7), Address{0}, UINT64_MAX - 3}) {
    EXPECT_FALSE(memory.read_word(address, word)) << address;
  }
  munmap(pages, 2 * page);
}

TEST(ThreadStack, IsFoundForTheFirstThread) {
  const Address here = to_address(__builtin_frame_address(0));
  EXPECT_TRUE(extend_thread_stack(here).contains(here));
}

TEST(ThreadStack, DoesNotTakeInMemoryThatAdjoinsIt) {
  constexpr size_t half = 1 << 20;
  auto* block = static_cast<char*>(
      mmap(nullptr, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, block + half, half);
  pthread_t thread{};
  const auto check = [](void* below) -> void* {
    const Address here = to_address(__builtin_frame_address(0));
    EXPECT_TRUE(extend_thread_stack(here).contains(here));
    EXPECT_FALSE(extend_thread_stack(to_address(below)).contains(to_address(below)));
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, check, block + half - 8), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  munmap(block, 2 * half);
}

}  // namespace
}  // namespace unspool::process
