// Warm walks make no system call on the fibers of Boost.Context.

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

extern "C" {
#include "route.h"
}

namespace {

namespace context = boost::context;

void check_walks_at_each_turn(route* at) {
  auto& resumer = *static_cast<context::fiber*>(at->data);
  while (true) {
    check_walks(at);
    resumer = std::move(resumer).resume();
  }
}

void resume(void* argument) {
  auto& fiber = *static_cast<context::fiber*>(argument);
  fiber = std::move(fiber).resume();
}

template <class Stack>
void check_on(Stack stack) {
  route chain{};
  chain.at_end = check_walks_at_each_turn;
  add_links(&chain, plain_link, 40);
  context::fiber fiber(std::allocator_arg, stack, [&](context::fiber&& resumer) {
    chain.data = &resumer;
    follow(&chain);
    return std::move(resumer);
  });
  run_cold_then_warm(&chain, resume, &fiber);
}

}  // namespace

int main() {
  check_on(context::fixedsize_stack());
  check_on(context::protected_fixedsize_stack());
}
