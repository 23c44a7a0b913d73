#pragma once

#include <span>

#include "arch/registers.hpp"
#include "unwind/trace.hpp"

// Walks of this process's stacks. Everything here is thread-safe and signal-safe.

namespace unspool::unwind {

struct Frame;

/// Visits each frame from an interrupted instruction outwards, tracking all registers and using
/// no memo. The stack may be another thread's, if that stays where it is meanwhile.
StopReason walk_from(const arch::Registers& registers, TraceVisitor visit);

/// The same from the call at `site`, which must be one of the calling thread's live frames.
StopReason walk_from(const arch::CallSite& site, TraceVisitor visit);

/// The registers that a fiber has saved in a call that switched stacks.
struct SuspendedFiber {
  arch::CallSite site;
  /// Adds the rest of what is known to the first frame. Few walks need that.
  FunctionRef<void(Frame&)> add_other_registers;
};

/// The same from a fiber that stays suspended meanwhile.
StopReason walk_from(const SuspendedFiber& fiber, TraceVisitor visit);

/// How a capture went.
struct CaptureResult {
  static constexpr size_t no_guess = SIZE_MAX;

  StopReason stop = StopReason::end_of_stack;
  AddressKind first_kind = AddressKind::return_address;
  /// The index of the first address that was found without unwind information.
  size_t first_guess = no_guess;
};

/// The fast walk: stores addresses from `site` outwards, all but the first `skip`, and returns
/// how many. Write `capture(arch::call_site(), ...)` in the function that the user calls.
size_t capture(const arch::CallSite& site, std::span<Address> addresses, size_t skip,
               CaptureResult& result);

/// The same from the interrupted instruction of a `ucontext_t`.
size_t capture_context(const void* context, std::span<Address> addresses, CaptureResult& result);

/// The same from a suspended fiber. Its pc counts as a return address unless no call precedes it.
size_t capture_fiber(const SuspendedFiber& fiber, std::span<Address> addresses,
                     CaptureResult& result);

/// The same from the `ucontext_t` of one.
size_t capture_fiber_context(const void* context, std::span<Address> addresses,
                             CaptureResult& result);

/// Recovers the kind of the last of `addresses`, which start a capture that is still current.
FrameAddress last_address(std::span<const Address> addresses, AddressKind first_kind);

/// The same, and quicker, for the address that follows one whose kind is known.
FrameAddress next_address(FrameAddress callee, Address address);

}  // namespace unspool::unwind
