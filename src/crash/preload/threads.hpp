#pragma once

#include <csignal>

#include "base/address.hpp"

// Gives each thread an alternate signal stack, which the program does not see. Thread-safe.

namespace unspool::preload {

/// Sets up the calling thread's state and stack. For the first thread, and for those that the C
/// library starts. Not signal-safe.
void adopt_this_thread();

/// `sigaltstack`, as the program is to see it. Signal-safe.
int exchange_stack(const stack_t* wanted, stack_t* former);

/// Empty for a stack that is disabled.
inline AddressRange range_of(const stack_t& stack) {
  return {to_address(stack.ss_sp), to_address(stack.ss_sp) + stack.ss_size};
}

}  // namespace unspool::preload
