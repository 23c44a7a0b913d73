#include "process/local/thread_stack.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <vector>

namespace unspool::process {
namespace {

/// x86-64 puts this below a thread's descriptor, and AArch64 above it.
thread_local volatile char large_storage[200'000];

TEST(ThreadStack, EndsWhereItsBlockDoesHoweverLargeTheThreadLocalStorage) {
  // What lies just below may be a fiber's stack, and be freed.
  constexpr size_t half = size_t{1} << 20;
  static std::vector<char> memory(2 * half);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, &memory[half], half);
  const auto check = [](void* unused) {
    large_storage[0] = 1;
    const Address inside = to_address(&memory[half + 8192]);
    const Address below = to_address(&memory[half - 8192]);
    EXPECT_TRUE(extend_thread_stack(inside).contains(inside));
    EXPECT_FALSE(extend_thread_stack(below).contains(below));
    return unused;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, check, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace unspool::process
