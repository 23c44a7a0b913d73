#pragma once

#include <cstdint>

#include "base/address.hpp"
#include "base/function_ref.hpp"

namespace unspool::unwind {

/// Why a walk ended. The values are those of the public `unspool_stop`.
enum class StopReason : uint8_t {
  end_of_stack,
  /// The caller had no room for more frames, or wanted no more.
  buffer_full,
  no_unwind_info,
  bad_unwind_info,
  unreadable_memory,
  /// The last frame's address is not that of code.
  bad_return_address,
  /// The frames lead back to where the walk has been.
  corrupt_stack,
};

/// The reason in words, such as "no unwind information". Signal-safe.
constexpr const char* describe(StopReason reason) {
  switch (reason) {
    case StopReason::end_of_stack:
      return "end of stack";
    case StopReason::buffer_full:
      return "no room for more frames";
    case StopReason::no_unwind_info:
      return "no unwind information";
    case StopReason::bad_unwind_info:
      return "damaged unwind information";
    case StopReason::unreadable_memory:
      return "the stack cannot be read";
    case StopReason::bad_return_address:
      return "the return address does not point to code";
    case StopReason::corrupt_stack:
      return "the stack is corrupt";
  }
  return "unknown reason";
}

/// One frame of a walk.
struct TraceEntry {
  Address address = 0;
  /// An interrupted instruction, or an uncalled address, rather than a return address.
  bool exact = false;
  /// Found without unwind information, from the frame pointer or the top of the stack.
  bool guessed = false;
  /// Put on the stack by something other than a call, as a signal's trampoline or a fiber's start
  /// is.
  bool uncalled = false;

  /// An address inside the instruction that the frame is at: a return address may already belong
  /// to the next line or function.
  constexpr Address lookup_address() const { return exact ? address : address - 1; }
  constexpr bool operator==(const TraceEntry&) const = default;
};

/// Returns false to end the walk.
using TraceVisitor = FunctionRef<bool(const TraceEntry&)>;

}  // namespace unspool::unwind
