// The structs here are as version 0.1.0 has them, whatever the headers say by now.

#include "api/sized_struct.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unspool/unspool.h>

#include <csignal>
#include <cstring>
#include <tuple>

namespace unspool::api {
namespace {

/// Puts the words at the end of a page, so that reading one more would fault.
template <class Options>
const Options* before_guard(std::initializer_list<uint64_t> words) {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  static char* const pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_NONE);
  const size_t size = words.size() * sizeof(uint64_t);
  return static_cast<const Options*>(std::memcpy(pages + page - size, words.begin(), size));
}

TEST(SizedStruct, HasZeroForEachFieldThatTheCallerLacks) {
  struct Grown {
    size_t size;
    uint64_t old_field;
    uint32_t added;
    uint32_t added_later;
  };
  const auto read = [](std::initializer_list<uint64_t> words) {
    const Grown whole = *read_sized(before_guard<Grown>(words), &Grown::old_field, &Grown::added,
                                    &Grown::added_later);
    return std::tuple(whole.old_field, whole.added, whole.added_later);
  };
  EXPECT_EQ(read({16, 7}), std::tuple(7U, 0U, 0U));
  EXPECT_EQ(read({12, 7}), std::tuple(0U, 0U, 0U)) << "half a field is none";
  EXPECT_EQ(read({20, 7, 0x2'0000'0001}), std::tuple(7U, 1U, 0U));
  EXPECT_EQ(read({32, 7, 0x2'0000'0001, 9}), std::tuple(7U, 1U, 2U)) << "from a later release";
}

TEST(ReleasedOptions, OfTheSymbolizerAreRead) {
  const auto opens = [](std::initializer_list<uint64_t> words) {
    unspool_symbolizer* symbolizer = unspool_symbolizer_open(
        "/proc/self/exe", before_guard<unspool_symbolizer_options>(words), nullptr);
    unspool_symbolizer_close(symbolizer);
    return symbolizer != nullptr;
  };
  EXPECT_TRUE(opens({24, 0, 0}));
  EXPECT_FALSE(opens({24, 0, 1})) << "a count of folders, but none";
  EXPECT_TRUE(opens({16, 0}));
  EXPECT_FALSE(opens({0}));
}

TEST(ReleasedOptions, OfInspectionAreRead) {
  const auto error_with = [](std::initializer_list<uint64_t> words) {
    EXPECT_EQ(
        unspool_inspect_core("/nonexistent", before_guard<unspool_inspect_options>(words), nullptr),
        nullptr);
    return errno;
  };
  EXPECT_EQ(error_with({40, 0, 0, 0, 0}), ENOENT);
  EXPECT_EQ(error_with({40, 0, 1, 0, 0}), EINVAL);
  EXPECT_EQ(error_with({24, 0, 0}), ENOENT);
}

TEST(ReleasedOptions, OfTheCrashHandlerAreRead) {
  const auto exits_with = [](std::initializer_list<uint64_t> words) {
    _exit(unspool_install_crash_handler(before_guard<unspool_crash_options>(words)));
  };
  using ::testing::ExitedWithCode;
  EXPECT_EXIT(exits_with({24, 0, 5000}), ExitedWithCode(0), "");
  EXPECT_EXIT(exits_with({24, 0, uint64_t{SIGKILL} << 32}), ExitedWithCode(EINVAL), "");
  EXPECT_EXIT(exits_with({20, 0, uint64_t{SIGKILL} << 32}), ExitedWithCode(0), "");
  EXPECT_EXIT(exits_with({16, 0}), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace unspool::api
