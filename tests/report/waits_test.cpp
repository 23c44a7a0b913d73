#include <gmock/gmock.h>
#include <unistd.h>

#include "process/local/this_process.hpp"
#include "report/waits/owners.hpp"
#include "report/waits/wait_text.hpp"

namespace unspool::report {
namespace {

using namespace ::testing;

/// Thread N + 1 waits for a mutex at N + 1, which `owners[N]` holds.
std::vector<std::string> deadlocks_among(const std::vector<int>& owners, int with_time_limit = 0) {
  std::vector<Wait> waits;
  waits.reserve(owners.size());
  std::vector<Thread> threads;
  for (const int owner : owners) {
    const int id = static_cast<int>(threads.size()) + 1;
    waits.push_back({.kind = Wait::Kind::mutex,
                     .address = threads.size() + 1,
                     .owner = owner,
                     .is_endless = id != with_time_limit});
    threads.insert(threads.begin(), {.id = id, .wait = &waits.back()});
  }
  const Report report{.threads = threads};
  WaitText text(report, nullptr);
  std::vector<std::string> lines;
  text.for_each_deadlock([&](const Thread& first) {
    FixedString<16384> line;
    text.print_deadlock(line, first);
    lines.emplace_back(line.view());
  });
  return lines;
}

TEST(Deadlocks, EachCircleIsFoundOnceWithoutThoseThatQueueBehindIt) {
  EXPECT_THAT(
      deadlocks_among({3, 3, 2, 1, 5}),
      ElementsAre("thread 2 waits for mutex 0x2, held by 3, which waits for mutex 0x3, held by 2",
                  "thread 5 waits for mutex 0x5, held by 5 itself"));
}

TEST(Deadlocks, AChainOrATimeLimitIsNone) {
  EXPECT_THAT(deadlocks_among({2, 3, 99, 2}), IsEmpty());
  EXPECT_THAT(deadlocks_among({2, 3, 1}, 2), IsEmpty());
}

TEST(Deadlocks, ALongCircleHasAShortLine) {
  std::vector<int> owners(1000);
  for (size_t index = 0; index < owners.size(); ++index)
    owners[index] = static_cast<int>((index + 1) % owners.size()) + 1;
  EXPECT_THAT(deadlocks_among(owners),
              ElementsAre(EndsWith("held by 65, which waits in turn, and so on back to 1")));
}

TEST(Owners, KnowAThreadsRecordByItsPlaceAndItsId) {
  std::vector<uint32_t> memory(2048);
  const Address start = to_address(memory.data());
  const Thread threads[] = {{.id = 77, .extent = {start, start + 1024}},
                            {.id = 78, .extent = {start + 4096, start + 5120}}};
  memory[(2048 + 720) / 4] = 77;
  memory[(6144 + 720) / 4] = 77;
  process::ThisProcess process(getpid());
  Owners owners(process, threads);
  EXPECT_EQ(owners.with_record_at(start + 2048 + 1576), 77U);
  EXPECT_EQ(owners.with_record_at(start + 6144 + 1576), 0U);
  EXPECT_EQ(owners.with_stack_at(start + 4100), 78);
  EXPECT_EQ(owners.with_stack_at(start + 2048), 0);
}

}  // namespace
}  // namespace unspool::report
