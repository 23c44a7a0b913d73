#pragma once

#include <optional>

#include "process/memory.hpp"
#include "unwind/frame_address.hpp"

// Works out where a frame's return address is by reading x86-64 code that has no unwind
// information, such as musl's. The work is bounded, and everything here is signal-safe.

namespace unspool::unwind {

/// What is known of a frame.
struct CodePosition {
  Address pc;
  Address sp;
  /// 0 if unknown.
  Address fp;
  AddressKind pc_kind;

  bool is_interrupted() const { return pc_kind == AddressKind::interrupted; }
};

/// Where a frame keeps what belongs to its caller.
struct FrameLayout {
  /// The register from which the slots are as far in every frame at this pc.
  enum class Base : uint8_t { none, sp, fp };

  Address return_address_slot;
  /// 0 if the caller's fp is still in the register.
  Address fp_slot;
  Base base = Base::none;
};

/// The layout of the frame at `at`; nothing unless the code shows it. If it returns through a slot
/// that holds no return address, `rejected_slot` is set to that.
std::optional<FrameLayout> analyze_code(process::Memory& memory, const CodePosition& at,
                                        Address* rejected_slot = nullptr);

/// Checks a guess from elsewhere: false if the code speaks against `slot` as the place of the
/// frame's return address.
bool may_be_return_slot(process::Memory& memory, const CodePosition& at, Address slot);

}  // namespace unspool::unwind
