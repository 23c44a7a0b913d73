#include "arch/private_stack.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "unwind/fast/capture.hpp"

namespace unspool::arch {
namespace {

constexpr size_t size = size_t{256} << 10;

[[gnu::noinline]] bool trace_holds(Address address) {
  std::array<Address, 64> addresses{};
  unwind::CaptureResult result;
  unwind::capture(call_site(), addresses, 0, result);
  return std::ranges::count(addresses, address) == 1 &&
         result.stop == unwind::StopReason::end_of_stack;
}

TEST(PrivateStack, AWalkContinuesIntoTheCaller) {
  const Address caller = call_site().pc;
  bool found = false;
  ASSERT_TRUE(run_on_private_stack(size, [&] {
    ASSERT_TRUE(run_on_private_stack(size, [&] { found = trace_holds(caller); }));
  }));
  EXPECT_TRUE(found);
}

char alternate[1 << 17];
Address nested_frame = 0;

bool is_on_alternate_stack() {
  stack_t current{};
  sigaltstack(nullptr, &current);
  return (current.ss_flags & SS_ONSTACK) != 0;
}

TEST(PrivateStack, ANestedSignalDoesNotTrampleTheAlternateStack) {
  const stack_t stack{.ss_sp = alternate, .ss_size = sizeof alternate};
  stack_t previous{};
  sigaltstack(&stack, &previous);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) { nested_frame = to_address(__builtin_frame_address(0)); };
  sigaction(SIGUSR2, &action, nullptr);
  action.sa_handler = [](int) {
    EXPECT_TRUE(run_on_private_stack(size, [] { raise(SIGUSR2); }));
    EXPECT_TRUE(is_on_alternate_stack());
  };
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  sigaltstack(&previous, nullptr);
  EXPECT_NE(nested_frame, 0U);
  EXPECT_GT(nested_frame - to_address(alternate), sizeof alternate);
}

}  // namespace
}  // namespace unspool::arch
