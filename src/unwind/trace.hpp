#pragma once

#include <cstdint>
#include <span>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "unwind/frame_address.hpp"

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
  [[no_unique_address]] FrameAddress address = FrameAddress::after_call(0);
  /// Found without unwind information, from the frame pointer or the top of the stack.
  bool guessed = false;
  /// In a report: the number of the `InterpretedRun` that this frame of an interpreter was running,
  /// or 0.
  uint32_t interpreted = 0;

  constexpr bool operator==(const TraceEntry&) const = default;
};

/// What a walk finds: the frames of one stack, innermost first.
using Trace = std::span<const TraceEntry>;

/// Takes each frame of a walk in turn, and returns false to end it.
using TraceVisitor = FunctionRef<bool(const TraceEntry&)>;

}  // namespace unspool::unwind
