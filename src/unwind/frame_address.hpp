#pragma once

#include <cstdint>

#include "base/address.hpp"

namespace unspool::unwind {

/// How an address came to be that of a frame.
enum class AddressKind : uint8_t {
  /// A call has left it on the stack or in the link register.
  return_address,
  /// A signal or a debugger has stopped the thread just before this instruction.
  interrupted,
  /// Something other than a call has put it on the stack: a signal's trampoline, a fiber's start.
  uncalled,
};

/// Where a frame's code is. A return address points after its call, which may already be the next
/// line or function, so it is looked up one byte earlier. Signal-safe.
struct FrameAddress {
  constexpr FrameAddress(Address address, AddressKind how) : value(address), kind(how) {}

  static constexpr FrameAddress after_call(Address address) {
    return {address, AddressKind::return_address};
  }
  static constexpr FrameAddress interrupted_at(Address address) {
    return {address, AddressKind::interrupted};
  }

  constexpr bool is_return_address() const { return kind == AddressKind::return_address; }

  /// An address inside the instruction that the frame is at.
  constexpr Address for_lookup() const { return is_return_address() ? value - 1 : value; }

  constexpr bool operator==(const FrameAddress&) const = default;

  Address value;
  AddressKind kind;
};

}  // namespace unspool::unwind
