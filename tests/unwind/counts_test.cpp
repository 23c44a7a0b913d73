// Each fast path is taken where it should be. The engine's counts show that without any timing.

#include "base/counts.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <latch>
#include <thread>

#include "arch/host.hpp"
#include "process/local/loader_state.hpp"
#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"
#include "unwind/fast/capture.hpp"

namespace unspool::unwind {
namespace {

using Action = std::function<void()>;
using testing::Words;
using testing::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators.

constexpr uint32_t depth = 40;
/// Enough for a thread to take a memo, or to come back to one that has not been paying.
constexpr int warm_rounds = 200;

struct Cost : Counts {
  size_t frames;
};

template <class Walk>
[[gnu::always_inline]] inline Cost cost_of(Walk walk) {
  const Counts before = counts;
  const size_t frames = walk();
  const Counts after = counts;
  return {{after.rule_hits - before.rule_hits, after.rule_misses - before.rule_misses,
           after.memo_hits - before.memo_hits, after.module_checks - before.module_checks,
           after.guesses - before.guesses, after.probes - before.probes,
           after.system_calls - before.system_calls},
          frames};
}

[[gnu::noinline]] Cost cost_of_capture(size_t capacity = 512) {
  const arch::CallSite site = arch::call_site();
  Address addresses[512];
  CaptureResult result;
  return cost_of([&] { return capture(site, std::span(addresses, capacity), 0, result); });
}

[[gnu::noinline]] Cost cost_of_walker() {
  const arch::CallSite site = arch::call_site();
  return cost_of([&] {
    size_t frames = 0;
    walk_from(site, [&](const TraceEntry& /*entry*/) { return ++frames != 0; });
    return frames;
  });
}

/// Runs `action` beneath `frames` frames of 400 bytes.
[[gnu::noinline]] void beneath(uint32_t frames, const Action& action) {
  char padding[400];
  asm volatile("" : : "r"(padding) : "memory");
  if (frames > 1) {
    beneath(frames - 1, action);
  } else {
    action();
  }
  asm volatile("" ::: "memory");
}

void repeat(const Action& action) {
  for (int round = 0; round < warm_rounds; ++round) action();
}

void expect_all_cached(const Cost& cost) {
  EXPECT_EQ(cost.rule_hits + cost.memo_hits, cost.frames - 1);
  EXPECT_EQ(cost.rule_misses, 0U);
  EXPECT_EQ(cost.guesses, 0U);
  EXPECT_EQ(cost.module_checks, 0U);
  EXPECT_EQ(cost.probes, 0U);
  EXPECT_EQ(cost.system_calls, 0U);
}

TEST(Counts, TheTablesAreSearchedOnceForACallSite) {
  std::vector<Cost> costs;
  repeat([&] { costs.push_back(cost_of_capture()); });
  EXPECT_GT(costs[0].rule_misses, 0U);
  expect_all_cached(costs[1]);
}

TEST(Counts, ARepeatedWalkComesFromTheMemoAlone) {
  for (const size_t capacity : {size_t{512}, size_t{16}}) {
    Cost cost{};
    repeat([&] { beneath(depth, [&] { cost = cost_of_capture(capacity); }); });
    expect_all_cached(cost);
    EXPECT_GE(cost.frames, std::min<size_t>(depth, capacity));
    EXPECT_EQ(cost.rule_hits, 0U);
  }
}

TEST(Counts, OnlyTheFramesThatHaveChangedAreStepped) {
  Cost cost{};
  uint32_t turn = 0;
  beneath(depth,
          [&] { repeat([&] { beneath(1 + ++turn % 3, [&] { cost = cost_of_capture(); }); }); });
  expect_all_cached(cost);
  EXPECT_GT(cost.rule_hits, 0U);
  EXPECT_GT(cost.memo_hits, depth);
}

TEST(Counts, ANewThreadUsesTheRulesThatOthersHaveFound) {
  Cost cost{};
  for (int turn = 0; turn < 2; ++turn)
    std::thread([&] { beneath(depth, [&] { cost = cost_of_capture(); }); }).join();
  EXPECT_GT(cost.rule_hits, depth);
  EXPECT_EQ(cost.rule_misses, 0U);
}

TEST(Counts, ThreadsThatGetNoMemoStillUseTheRules) {
  if (testing::is_emulated()) GTEST_SKIP() << "the emulator is too slow at starting threads";
  std::vector<Cost> costs(1100);
  std::latch all_have_walked(std::ssize(costs));
  std::vector<std::jthread> threads;
  threads.reserve(costs.size());
  for (Cost& cost : costs) {
    threads.emplace_back([&] {
      repeat([&] { beneath(depth, [&] { cost = cost_of_capture(); }); });
      all_have_walked.arrive_and_wait();
    });
  }
  threads.clear();
  for (const Cost& cost : costs) expect_all_cached(cost);
  const auto with_memo = std::ranges::count(costs, 0U, &Cost::rule_hits);
  EXPECT_GT(with_memo, 1000);
  EXPECT_LT(with_memo, std::ssize(costs));
}

/// A stack of its own, on which each action starts afresh.
class Fiber {
 public:
  void run(const Action& action) {
    static const Action* running;
    running = &action;
    ucontext_t caller;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stack_.data(), 0, stack_.size()};
    context.uc_link = &caller;
    makecontext(&context, [] { (*running)(); }, 0);
    swapcontext(&caller, &context);
  }

 private:
  std::vector<char> stack_ = std::vector<char>(size_t{128} << 10);
};

TEST(Counts, AFiberIsProbedOnlyAtFirstAndThenHasTheMemo) {
  Fiber fiber;
  std::vector<Cost> costs;
  repeat([&] { fiber.run([&] { beneath(depth, [&] { costs.push_back(cost_of_capture()); }); }); });
  EXPECT_GT(costs.front().probes, 0U);
  EXPECT_GE(costs.front().system_calls, costs.front().probes);
  expect_all_cached(costs.back());
  EXPECT_GT(costs.back().memo_hits, depth);
}

TEST(Counts, FibersThatRunTheSameCodeShareTheMemo) {
  std::vector<Fiber> fibers(16);
  Cost cost{};
  repeat([&] {
    for (Fiber& fiber : fibers)
      fiber.run([&] { beneath(depth, [&] { cost = cost_of_capture(); }); });
  });
  expect_all_cached(cost);
  EXPECT_GT(cost.memo_hits, depth);
}

TEST(Counts, AHandlerOnAnAlternateStackHasTheMemoForWhatItHasInterrupted) {
  static Cost cost;
  std::vector<char> stack(size_t{128} << 10);
  const stack_t alternate{stack.data(), 0, stack.size()};
  stack_t old_stack{};
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { cost = cost_of_capture(); };
  action.sa_flags = SA_ONSTACK;
  ASSERT_EQ(sigaltstack(&alternate, &old_stack), 0);
  ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
  repeat([] { beneath(depth, [] { EXPECT_EQ(raise(SIGUSR1), 0); }); });
  ASSERT_EQ(sigaltstack(&old_stack, nullptr), 0);
  expect_all_cached(cost);
  EXPECT_GT(cost.memo_hits, depth);
}

/// Walks that lead through a link of programs/links.h in a plugin.
class CountsInPlugins : public ::testing::Test {
 protected:
  using Link = void (*)(void* argument, void (*next)(void*));

  void* open(const std::string& source, const Words& flags) {
    const Words command =
        testing::target_gcc() + flags +
        Words{"-O2", "-shared", "-fPIC", testing::source_path("tests/unwind/programs/" + source)};
    const std::string name = "plugin" + std::to_string(++built_) + ".so";
    return dlopen(workspace_.build(name, command).c_str(), RTLD_NOW);
  }

  static Cost cost_through(void* link, Cost (*walk)() = [] { return cost_of_capture(); }) {
    Cost cost{};
    Action action = [&] { cost = walk(); };
    reinterpret_cast<Link>(link)(&action, [](void* next) { (*static_cast<Action*>(next))(); });
    return cost;
  }

  static Cost warm_cost_through(void* link) {
    Cost cost{};
    repeat([&] { cost = cost_through(link); });
    return cost;
  }

 private:
  testing::Workspace workspace_;
  int built_ = 0;
};

TEST_F(CountsInPlugins, NoLibraryIsCheckedWhileNoneComesOrGoes) {
  ASSERT_NE(process::loader_state(), process::LoaderState::unknown);
  for (const char* identity : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    void* plugin = open("links.c", {identity});
    for (const char* link : {"plain_link", "realigned_link"}) {
      SCOPED_TRACE(std::string(identity) + " " + link);
      EXPECT_GT(cost_through(dlsym(plugin, link)).rule_misses, 0U);
      const Cost cost = warm_cost_through(dlsym(plugin, link));
      expect_all_cached(cost);
      EXPECT_EQ(cost.rule_hits, 0U);
    }
  }
}

TEST_F(CountsInPlugins, ClosingOneKeepsTheRulesOfAnother) {
  void* link = dlsym(open("links.c", {"-Wl,--build-id"}), "plain_link");
  warm_cost_through(link);
  ASSERT_EQ(dlclose(open("links.c", {})), 0);
  const Cost first = cost_through(link);
  EXPECT_GT(first.module_checks, 0U);
  uint32_t searches = 0;
  for (int round = 0; round < 100; ++round)
    repeat([&] { searches += cost_through(link).rule_misses; });
  // These are for the call sites in this function.
  EXPECT_LT(searches, 10U);
  expect_all_cached(warm_cost_through(link));
}

TEST_F(CountsInPlugins, AFrameWithoutTablesIsGuessedOnce) {
  void* plugin = open("links.c", {"-fno-asynchronous-unwind-tables", "-fno-unwind-tables"});
  EXPECT_GT(cost_through(dlsym(plugin, "plain_link")).guesses, 0U);
  const Cost cost = warm_cost_through(dlsym(plugin, "plain_link"));
  EXPECT_EQ(cost.guesses, 0U);
  EXPECT_EQ(cost.rule_misses, 0U);
  EXPECT_EQ(cost.system_calls, 0U);
  if (!arch::host.has_link_register()) {
    EXPECT_LE(cost.rule_hits, 1U);
  }
}

TEST_F(CountsInPlugins, TheWalkerKeepsEachOfTwentyThousandDistinctRules) {
  constexpr size_t count = 20'000;
  void* plugin = open("sized_links.S", {"-DCOUNT=" + std::to_string(count)});
  const std::span links(static_cast<void**>(dlsym(plugin, "sized_links")), count);
  std::vector<size_t> searches;
  // The cache drops a plugin's rules each time it grows, and earlier tests have filled it in part.
  for (int round = 0; round < 5; ++round) {
    searches.push_back(0);
    for (void* link : links) searches.back() += cost_through(link, cost_of_walker).rule_misses;
  }
  EXPECT_GE(searches.front(), count);
  EXPECT_LT(searches.back(), count / 100);
}

}  // namespace
}  // namespace unspool::unwind
