#pragma once

#include <atomic>

#include "base/address.hpp"

// The stack that the calling thread was started on. Unlike a fiber's or an alternate stack, it
// stays mapped for as long as the thread can ask. Everything here is signal-safe.

namespace unspool::process {

/// What has been found out so far about that stack's bounds.
struct ThreadStack {
  /// 0 until the first question.
  std::atomic<Address> top;
  /// How much below `top` has been found readable.
  std::atomic<uint64_t> known_size;
  /// Nothing below this belongs to the stack.
  std::atomic<Address> floor;
};

extern constinit thread_local ThreadStack thread_stack
    [[gnu::tls_model("initial-exec"), gnu::visibility("hidden")]];

/// The part that is known to be readable; empty at first.
inline AddressRange known_thread_stack() {
  // In this order, because a signal handler may set both in between.
  const uint64_t size = thread_stack.known_size.load(std::memory_order_acquire);
  const Address top = thread_stack.top.load(std::memory_order_relaxed);
  return {top - size, top};
}

/// Extends the known part down to `address` if that lies in the stack, and returns it either way.
AddressRange extend_thread_stack(Address address);

}  // namespace unspool::process
