#include "sampling/store.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <thread>

#include "base/text.hpp"
#include "sampling/pace.hpp"
#include "tools/profile/collector.hpp"
#include "tools/profile/print.hpp"
#include "tools/profile/shortfalls.hpp"

namespace unspool::sampling {
namespace {

using namespace ::testing;

using Stack = std::vector<int>;
using Counts = std::map<std::string, uint64_t>;

/// Its frames are interpreted calls, which need no files to be named.
class StoreTest : public Test {
 protected:
  void open(
      uint64_t size, Store::MapMore map_more = [](Address first, uint64_t) { return first; }) {
    memory.resize(size / sizeof(uint64_t));
    format_store(memory.data(), size);
    ASSERT_TRUE(store.open(to_address(memory.data()), map_more));
  }

  void count(const Stack& stack, uint64_t samples) {
    std::vector<PackedFrame> frames;
    for (const int function : stack) {
      const auto name = static_cast<uint8_t>('a' + function);
      frames.emplace_back(store.keep(InterpretedRecord{1, 1}, {&name, 1}));
    }
    store.count(store.keep(ThreadRecord{.name = "t"}), frames, samples);
  }

  static std::string folded(const Stack& stack) {
    std::string line = "t";
    for (const int function : stack)
      line += {';', static_cast<char>('a' + function), ' ', '(', ')'};
    return line;
  }

  static Stack random_stack(std::mt19937& random, size_t depth, unsigned functions) {
    Stack stack(depth);
    for (int& function : stack) function = static_cast<int>(random() % functions);
    return stack;
  }

  Counts read() {
    tools::StoreReader reader({reinterpret_cast<uint8_t*>(memory.data()), memory.size() * 8});
    tools::DebugFiles files({}, [](const std::string&) {}, resolve::ValueLevel::none);
    profile.period = 1;
    EXPECT_TRUE(tools::Collector(reader, 0, files, profile).add_stacks());
    add_shortfalls(reader, {}, profile);
    std::vector<char> buffer(size_t{16} << 20);
    StringWriter out(buffer);
    print_folded(out, tools::CallTree(profile));
    Counts counts;
    for (std::string_view rest = out.view(); !rest.empty();) {
      const std::string line(take_until(rest, '\n'));
      counts[line.substr(0, line.rfind(' '))] = std::stoull(line.substr(line.rfind(' ')));
    }
    return counts;
  }

  std::vector<uint64_t> memory;
  Store store;
  tools::Profile profile;
};

TEST_F(StoreTest, GivesBackWhatThreadsHaveCountedAtOnce) {
  open(16 * min_store_size);
  Counts expected[3];
  std::vector<std::thread> writers;
  for (Counts& own : expected) {
    writers.emplace_back([&] {
      std::mt19937 random(&own - expected);
      for (int round = 0; round < 5000; ++round) {
        const Stack stack = random_stack(random, 1 + random() % 40, 2);
        const uint64_t samples = 1 + random() % 3;
        count(stack, samples);
        own[folded(stack)] += samples;
      }
    });
  }
  for (std::thread& writer : writers) writer.join();
  Counts all;
  for (const Counts& own : expected) {
    for (const auto& [stack, samples] : own) all[stack] += samples;
  }
  EXPECT_GT(store.header().used, min_store_size);
  EXPECT_EQ(read(), all);
}

TEST_F(StoreTest, GivesAWriterThatHasLostARaceTheFirstRecord) {
  open(min_store_size);
  const RecordId first = store.add(7, ModuleRecord{});
  EXPECT_EQ(store.add(7, ModuleRecord{}), first);
  EXPECT_EQ(store.find(7), first);
  tools::StoreReader reader({reinterpret_cast<uint8_t*>(memory.data()), min_store_size});
  EXPECT_THAT(reader.take_news(), ElementsAre(first));
}

TEST_F(StoreTest, TakesNoRoomForAStackThatItHasAndLittleForAnotherTop) {
  open(min_store_size);
  Stack stack(1000, 0);
  stack.front() = 1;
  count(stack, 1);
  const uint64_t used = store.header().used;
  for (int round = 0; round < 100; ++round) count(stack, 1);
  EXPECT_EQ(store.header().used, used);
  stack.back() = 1;
  count(stack, 1);
  EXPECT_LT(store.header().used, used + 100);
}

TEST_F(StoreTest, KeepsTheInnermostFramesOnceItIsFull) {
  open(min_store_size);
  std::mt19937 random(1);
  const Stack first = random_stack(random, 50, 20);
  count(first, 1);
  for (int round = 0; round < 1500; ++round) count(random_stack(random, 50, 20), 1);
  count(first, 1);
  Counts counts = read();
  EXPECT_EQ(profile.samples(), 1502U);
  EXPECT_EQ(profile.lost, 0U);
  EXPECT_EQ(counts[folded(first)], 2U);
  EXPECT_GT(counts["t;[...];a ()"], 30U);
  EXPECT_THAT(profile.notes, Contains(HasSubstr("only the innermost frame is kept of 1,")));
}

TEST_F(StoreTest, CountsWhatAProcessLosesThatCanMapNoMore) {
  open(4 * min_store_size, [](Address, uint64_t) { return Address{0}; });
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) count(random_stack(random, 50, 20), 1);
  Counts counts = read();
  EXPECT_EQ(profile.samples(), 1500U);
  EXPECT_GT(profile.lost, 1000U);
  EXPECT_EQ(counts["[lost]"], profile.lost);
  EXPECT_THAT(tools::summary_of(profile)[0], ContainsRegex("; 1,[0-9]+ lost samples"));
}

TEST(PaceTest, LetsQuickWalksAllThroughAndHoldsSlowOnesToTheirShare) {
  constexpr uint64_t period = 5'000'000;
  constexpr uint64_t rounds = 100'000;
  const auto walks_of = [](uint64_t cost) {
    Pace pace;
    uint64_t walks = 0;
    for (uint64_t round = 0; round < rounds; ++round) {
      if (!pace.earn(period)) continue;
      pace.spend(cost);
      ++walks;
    }
    return walks;
  };
  EXPECT_EQ(walks_of(period / 40), rounds);
  EXPECT_THAT(walks_of(5 * period),
              AllOf(Ge(rounds / 5 / Pace::parts), Le(rounds / 5 / Pace::parts + 2)));
}

TEST(PaceTest, ForgivesOnlyTheFirstSlowWalk) {
  Pace pace;
  pace.spend(10 * Pace::most_credit);
  EXPECT_TRUE(pace.earn(0));
  pace.spend(10 * Pace::most_credit);
  EXPECT_FALSE(pace.earn(0));
}

}  // namespace
}  // namespace unspool::sampling
