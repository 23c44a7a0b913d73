#pragma once

#include <optional>

#include "target/memory.hpp"

namespace unspool::unwind {

/// Where a frame keeps what belongs to its caller.
struct FrameLayout {
  Address return_address_slot;
  /// 0 if the caller's fp is still in the register.
  Address fp_slot;
};

/// Finds the layout of a frame by reading x86-64 code that has neither unwind information nor a
/// frame pointer, as musl's has not. `fp` is 0 if unknown. The work is bounded. Signal-safe.
std::optional<FrameLayout> analyze_code(target::Memory& memory, Address pc, Address sp, Address fp);

}  // namespace unspool::unwind
