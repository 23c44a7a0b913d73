#pragma once

#include "unwind/trace.hpp"

namespace unspool::unwind {

/// What has come of trying to move a frame to its caller: it has moved, or the walk ends, and then
/// the frame is as it was. Signal-safe.
class [[nodiscard]] Step {
 public:
  static constexpr Step taken() { return Step(StopReason{goes_on}); }
  constexpr Step(StopReason reason) : reason_(reason) {}

  constexpr bool is_taken() const { return reason_ == StopReason{goes_on}; }
  constexpr bool ended() const { return !is_taken(); }
  constexpr bool ended_with(StopReason reason) const { return reason_ == reason; }
  /// Only for a step that has ended the walk.
  constexpr StopReason reason() const { return reason_; }

 private:
  static constexpr uint8_t goes_on = UINT8_MAX;

  StopReason reason_;
};

}  // namespace unspool::unwind
