#pragma once

#include <csignal>

#include "contest.hpp"
#include "fiber.hpp"

/// Prepares this thread for `trace_in_handler`.
inline void install_alternate_stack() {
  const std::span<char> stack = map_stack();
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  struct sigaction action{};
  action.sa_handler = [](int) { trace_here(nullptr); };
  action.sa_flags = SA_ONSTACK;
  if (sigaltstack(&alternate, nullptr) != 0 || sigaction(SIGPROF, &action, nullptr) != 0) {
    std::perror("cannot install a handler");
    std::exit(1);
  }
}

/// The last link of a stack that is to be traced from the alternate one.
inline void trace_in_handler(const Link* /*rest*/) { std::raise(SIGPROF); }
