#include "report/grouping.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <tuple>

namespace unspool::report {
namespace {

/// Threads that wait for different locks or threads are kept apart.
auto outline_of(const Wait* given) {
  const Wait wait = given != nullptr ? *given : Wait();
  return std::tuple(wait.kind, wait.call, wait.is_for_thread_or_lock() ? wait.address : 0,
                    wait.owner);
}

std::strong_ordering compare_stacks(const Thread& one, const Thread& other) {
  const auto outline = [](const Thread& thread) {
    return std::tuple(to_address(thread.cause != nullptr ? &thread : nullptr), thread.trace.size(),
                      thread.gap.index, thread.gap.count, thread.stop, thread.problem,
                      thread.interpreted_beyond, thread.interpreter_lock, outline_of(thread.wait),
                      thread.frame_registers.changes.empty());
  };
  if (const auto order = outline(one) <=> outline(other); std::is_neq(order)) return order;
  const auto [left, right] = std::ranges::mismatch(one.trace, other.trace);
  if (left == one.trace.end()) return std::strong_ordering::equal;
  return std::tie(left->address.value, left->address.kind, left->guessed, left->interpreted) <=>
         std::tie(right->address.value, right->address.kind, right->guessed, right->interpreted);
}

}  // namespace

Groups::Groups(std::span<const Thread> threads) : threads_(threads) {
  const std::span<const Thread*> sorted = arena_.array<const Thread*>(threads.size()).value_or({});
  groups_ = arena_.array<Group>(sorted.size()).value_or({});
  if (groups_.empty()) return;

  for (size_t index = 0; index < threads.size(); ++index) sorted[index] = &threads[index];
  std::ranges::sort(sorted, [](const Thread* one, const Thread* other) {
    const std::strong_ordering order = compare_stacks(*one, *other);
    return std::is_eq(order) ? one < other : std::is_lt(order);
  });
  for (Group rest = sorted; !rest.empty();) {
    size_t size = 1;
    while (size < rest.size() && std::is_eq(compare_stacks(*rest[0], *rest[size]))) ++size;
    groups_[static_cast<size_t>(rest[0] - threads.data())] = rest.first(size);
    rest = rest.subspan(size);
  }
}

void Groups::for_each(FunctionRef<void(Group)> visit) const {
  if (groups_.empty()) {
    for (const Thread& thread : threads_) visit(std::array{&thread});
  }
  for (const Group group : groups_) {
    if (!group.empty()) visit(group);
  }
}

}  // namespace unspool::report
