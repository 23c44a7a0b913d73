#pragma once

#include <cstddef>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"

namespace unspool::arch {

/// May be cleared, before there are threads, by a library that never calls the C library's `memcpy`
/// and its like. ThreadSanitizer then need not be told of our work, which it cannot always bear.
inline constinit bool sanitizers_see_our_copies = true;

/// Runs `work` on a guarded stack of at least `size` bytes, for code that needs more than a signal
/// handler's stack may have. Stacks are kept for reuse. A walk from inside continues into the
/// caller. If the caller is on its alternate signal stack, that is disabled meanwhile, since the
/// kernel would take it for unused; `work` may install another. Fails only for lack of memory,
/// without running `work`. Thread-safe, signal-safe and re-entrant; costs one system call.
Status run_on_private_stack(size_t size, FunctionRef<void()> work);

/// The same on a stack of the caller's, whose `top` is aligned to 16 bytes.
void run_on_stack(Address top, FunctionRef<void()> work);

/// Only moves sp there, for a caller that has every signal blocked. Signal-safe.
void switch_stack(Address top, FunctionRef<void()> work);

}  // namespace unspool::arch
