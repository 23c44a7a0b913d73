#pragma once

#include <unspool/unspool.h>

#include "unwind/fast/capture.hpp"

// The public forms of an address's kind and of a walk's outcome. Thread-safe and signal-safe.

namespace unspool::api {

inline unspool_address_kind to_public(unwind::AddressKind kind) {
  return kind == unwind::AddressKind::return_address ? UNSPOOL_RETURN_ADDRESS
                                                     : UNSPOOL_EXACT_ADDRESS;
}

/// `walk` may be null.
inline unwind::AddressKind first_kind_of(const unspool_walk* walk) {
  return walk != nullptr && walk->first_kind == UNSPOOL_EXACT_ADDRESS
             ? unwind::AddressKind::interrupted
             : unwind::AddressKind::return_address;
}

/// No call precedes address 0, whatever the caller says.
inline unwind::FrameAddress from_public(uint64_t address, unspool_address_kind kind) {
  return kind == UNSPOOL_RETURN_ADDRESS && address != 0
             ? unwind::FrameAddress::after_call(address)
             : unwind::FrameAddress::interrupted_at(address);
}

/// Fills in `walk`, unless it is null, for a walk that has stored `count` addresses. Returns
/// `count`.
inline size_t conclude(size_t count, const unwind::CaptureResult& result, unspool_walk* walk) {
  if (walk != nullptr) {
    *walk = {static_cast<unspool_stop>(result.stop), to_public(result.first_kind),
             result.first_guess < count ? count - result.first_guess : 0};
  }
  return count;
}

}  // namespace unspool::api
