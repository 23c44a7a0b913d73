#include "crash/reporting/guard.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/mapped_file.hpp"
#include "crash/signals.hpp"
#include "support/workspace.hpp"

namespace unspool::crash {
namespace {

using namespace ::testing;

class GuardTest : public Test {
 protected:
  // A guard borrows the way back from a handler from one that the C library has installed.
  void SetUp() override {
    former_ = std::signal(SIGTRAP, [](int) { ++traps; });
  }
  void TearDown() override { std::signal(SIGTRAP, former_); }

  static inline std::atomic<int> traps;
  const Milliseconds never = now() + 600'000;

 private:
  void (*former_)(int) = nullptr;
};

TEST_F(GuardTest, AFileThatIsTruncatedUnderItsReaderEndsOnlyTheInnermostAttempt) {
  const testing::Workspace workspace;
  const std::string path = workspace.path("debug");
  testing::write_file(path, "contents");
  const Result<MappedFile> file = MappedFile::open(path.c_str());
  ASSERT_EQ(truncate(path.c_str(), 0), 0);

  const Handler before = action_of(SIGBUS).handler;
  {
    const ScopedSignalMask blocked(every_signal);
    Guard guard(false);
    int faults = 0;
    volatile uint8_t byte = 0;
    const auto read = [&] { byte = file->bytes()[0]; };
    EXPECT_TRUE(guard.attempt(never, [&] {
      for (int round = 0; round < 3; ++round) faults += guard.attempt(never, read) ? 0 : 1;
    }));
    EXPECT_EQ(faults, 3);
  }
  EXPECT_EQ(action_of(SIGBUS).handler, before);
}

TEST_F(GuardTest, AnEndlessLoopEndsAtTheDeadlineAndLaterWorkIsNotStarted) {
  const ScopedSignalMask blocked(every_signal);
  Guard guard(false);
  const Milliseconds deadline = now() + 30;
  const volatile bool always = true;
  const Status looped = guard.attempt(deadline, [&] {
    while (always) continue;
  });
  ASSERT_FALSE(looped);
  EXPECT_STREQ(looped.error().message, "out of time");
  EXPECT_FALSE(guard.attempt(deadline, [] { FAIL(); }));
}

TEST_F(GuardTest, ASignalThatIsSentMeanwhileArrivesAfterwards) {
  traps = 0;
  {
    const ScopedSignalMask blocked(every_signal);
    Guard guard(false);
    EXPECT_TRUE(guard.attempt(never, [] { raise(SIGTRAP); }));
    EXPECT_EQ(traps, 0);
  }
  EXPECT_EQ(traps, 1);
}

}  // namespace
}  // namespace unspool::crash
