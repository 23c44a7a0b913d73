#pragma once

#include <atomic>
#include <csignal>

#include "base/address.hpp"
#include "base/result.hpp"

// Alternate signal stacks, on which a handler can run when the thread's own has overflowed. They
// come from a pool that takes few mappings. A thread keeps its stack until the kernel has ended it,
// so its last destructors have one too. Thread-safe; not signal-safe.

namespace unspool::crash {

/// Describes one stack, and lies apart from it, so that an unused stack costs no memory.
struct alignas(256) AlternateStack {
  AddressRange range;
  std::atomic<AlternateStack*> next;
  /// The thread that is ending with this stack, and how often it has been looked for.
  int last_thread;
  int searches;
  /// For whoever has taken the stack, to pass something to the thread that will use it.
  alignas(8) char note[192];

  stack_t for_kernel() const {
    return {.ss_sp = to_pointer(range.start), .ss_flags = 0, .ss_size = range.size()};
  }
};

/// Whether a program's own alternate stack has room for the kernel's frame and our handlers. This
/// is the traditional SIGSTKSZ.
bool is_large_enough(const stack_t& stack);

/// Takes a stack from the pool; null when out of memory.
AlternateStack* take_alternate_stack();
/// Returns a stack that no thread has used to the pool.
void give_back(AlternateStack& stack);

/// Makes the stack the calling thread's, to be reused once that has ended. Does not enable it.
void keep_until_thread_ends(AlternateStack& stack);

/// Gives the calling thread a stack, unless it has one that can hold a signal. Errors carry an
/// errno value.
Status provide_alternate_stack();

}  // namespace unspool::crash
