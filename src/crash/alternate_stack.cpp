#include "crash/alternate_stack.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "arch/host.hpp"
#include "base/system.hpp"
#include "crash/own_pages.hpp"
#include "crash/signals.hpp"
#include "crash/thread_key.hpp"

namespace unspool::crash {
namespace {

/// The pool doubles, in steps between `fewest_added` and `most_added` stacks.
struct PoolShape {
  size_t stack_size;
  size_t first_count;
  size_t fewest_added;
  size_t most_added;
};

/// The program's handlers are moved off our stacks, except Go's, which need 32 KiB.
constexpr PoolShape preloaded_pool{size_t{64} << 10, 4, 12, 512};
/// Without wrappers, any handler that asks for an alternate stack runs on ours.
constexpr PoolShape linked_pool{size_t{512} << 10, 1, 4, 512};

/// A lock-free stack of stacks.
class StackList {
 public:
  void push(AlternateStack& stack) {
    uint64_t head = head_;
    do {
      stack.next = first_of(head);
    } while (!head_.compare_exchange_weak(head, head_after(head, &stack)));
  }

  AlternateStack* pop() {
    uint64_t head = head_;
    while (first_of(head) != nullptr &&
           !head_.compare_exchange_weak(head, head_after(head, first_of(head)->next))) {
    }
    return first_of(head);
  }

 private:
  /// The low bits of the head count its changes, so that one which has come back is not mistaken.
  static constexpr uint64_t count_bits = 24;

  static AlternateStack* first_of(uint64_t head) {
    return to_pointer<AlternateStack>((head >> count_bits) * alignof(AlternateStack));
  }
  static uint64_t head_after(uint64_t head, const AlternateStack* first) {
    return to_address(first) / alignof(AlternateStack) << count_bits |
           (head + 1) % (uint64_t{1} << count_bits);
  }

  std::atomic<uint64_t> head_{0};
};

constinit StackList free_stacks;
/// Those of threads that have begun to end.
constinit StackList leaving_stacks;
std::atomic<size_t> stack_count;

void leave(void* value) {
  auto& stack = *static_cast<AlternateStack*>(value);
  stack.last_thread = noted_thread_id();
  stack.searches = 0;
  leaving_stacks.push(stack);
}

/// Asks for the thread's clock, which takes no process ID and which sandboxes allow. Where one does
/// not, a thread is given the time in which many others start.
bool is_gone(AlternateStack& stack) {
  constexpr int thread_run_time = 6;
  constexpr int most_searches = 64;
  timespec time{};
  const long answer =
      sys::direct_call(SYS_clock_gettime, ~stack.last_thread * 8 + thread_run_time, &time);
  return answer == -EINVAL || (answer < 0 && ++stack.searches > most_searches);
}

void reclaim_stacks() {
  StackList still_leaving;
  while (AlternateStack* stack = leaving_stacks.pop()) {
    (is_gone(*stack) ? free_stacks : still_leaving).push(*stack);
  }
  while (AlternateStack* stack = still_leaving.pop()) leaving_stacks.push(*stack);
}

AlternateStack* add_stacks() {
  const bool is_first = stack_count == 0;
  const PoolShape& shape = is_preloaded() ? preloaded_pool : linked_pool;
  size_t count = is_first ? shape.first_count
                          : std::clamp(stack_count.load(), shape.fewest_added, shape.most_added);
  const auto map = [&] {
    return map_own_pages(count * (shape.stack_size + sizeof(AlternateStack)),
                         is_first ? Placement::anywhere : Placement::far_from_stacks);
  };
  AddressRange pages = map();
  // A limit on locked memory or on address space may still leave room for fewer.
  while (pages.empty() && (count /= 2) != 0) pages = map();
  if (pages.empty()) return nullptr;
  stack_count += count;
  auto* stacks = to_pointer<AlternateStack>(pages.start + count * shape.stack_size);
  for (size_t index = 0; index < count; ++index) {
    const Address bottom = pages.start + index * shape.stack_size;
    stacks[index].range = {bottom, bottom + shape.stack_size};
    if (index != 0) free_stacks.push(stacks[index]);
  }
  return stacks;
}

constinit ThreadKey key_of_stacks(leave);

}  // namespace

bool is_large_enough(const stack_t& stack) {
  return stack.ss_size >= (arch::host.has_link_register() ? 16384 : 8192);
}

AlternateStack* take_alternate_stack() {
  if (AlternateStack* stack = free_stacks.pop()) return stack;
  reclaim_stacks();
  AlternateStack* stack = free_stacks.pop();
  return stack != nullptr ? stack : add_stacks();
}

void give_back(AlternateStack& stack) { free_stacks.push(stack); }

void keep_until_thread_ends(AlternateStack& stack) {
  if (const auto key = key_of_stacks.get()) pthread_setspecific(*key, &stack);
}

Status provide_alternate_stack() {
  // Through the C library, so that libunspool-crash.so takes this stack for the program's own.
  stack_t current{};
  if (sigaltstack(nullptr, &current) != 0) return sys::error_from(-errno);
  if ((current.ss_flags & SS_DISABLE) == 0 && is_large_enough(current)) return {};

  const std::optional<pthread_key_t> key = key_of_stacks.get();
  if (!key) return sys::error_from(-EAGAIN);
  auto* stack = static_cast<AlternateStack*>(pthread_getspecific(*key));
  if (stack == nullptr) stack = take_alternate_stack();
  if (stack == nullptr) return sys::error_from(-ENOMEM);
  keep_until_thread_ends(*stack);
  const stack_t ours = stack->for_kernel();
  return sigaltstack(&ours, nullptr) == 0 ? Status() : Status(sys::error_from(-errno));
}

}  // namespace unspool::crash
