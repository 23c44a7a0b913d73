#pragma once

#include <optional>

#include "unwind/fast/stack_memory.hpp"
#include "unwind/trace.hpp"

// What earlier walks of this process have made of frames whose code has no tables and shows no
// layout. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// A frame pointer farther than this from sp is taken for an ordinary value.
inline constexpr uint64_t max_guessed_frame_size = uint64_t{1} << 20;

/// A *dead end* is a frame for which no caller was found. It is known by this much of the top of
/// the stack.
inline constexpr uint64_t compared_stack_size = 16 * sizeof(Address);

/// Whether fp could point to a *frame record*: the caller's fp, with the return address above it,
/// as both architectures keep them.
inline bool may_have_frame_record(Address sp, Address fp) {
  return fp - sp <= max_guessed_frame_size && fp % sizeof(Address) == 0;
}

/// That the frame record of such a frame has led to this caller.
inline Fact frame_record_fact(const arch::CallSite& at, Address caller) {
  return Fact::about(Fact::Topic::frame_record, at.pc ^ (at.fp - at.sp) << 44, caller);
}

/// The caller in the record at fp, if it has been accepted from such a frame before; otherwise 0.
inline Address recall_frame_record(StackMemory& memory, const arch::CallSite& at) {
  const Address slot = at.fp + sizeof(Address);
  if (!may_have_frame_record(at.sp, at.fp) ||
      !memory.reach_slot({at.pc, at.sp, slot, StackStep::Base::other_register})) {
    return 0;
  }
  const Address caller = process::peek(slot) & arch::host_code_mask();
  return frame_record_fact(at, caller).is_known() ? caller : 0;
}

/// What a guess that failed has looked at, besides the frame record.
struct StackInputs {
  /// Whether the words at the top of the stack were tried as return addresses.
  bool has_searched = false;
  /// Where the code says that the return address is, though none was there; or 0.
  Address rejected_slot = 0;
};

/// Why a walk has ended at such a frame before, if one has.
std::optional<StopReason> recall_dead_end(StackMemory& memory, const arch::CallSite& at);

/// Remembers that for `recall_dead_end`.
void note_dead_end(StackMemory& memory, const arch::CallSite& at, StackInputs inputs,
                   StopReason stop);

}  // namespace unspool::unwind
