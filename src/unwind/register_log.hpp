#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "base/address.hpp"

namespace unspool::unwind {

/// How one register of a frame differs from what it is in the frames further in.
struct RegisterChange {
  /// The column for which a change that is not known means all registers.
  static constexpr uint8_t every_column = UINT8_MAX;

  /// The index in the trace.
  uint32_t frame = 0;
  /// The register's DWARF number.
  uint8_t column = 0;
  bool is_known = false;
  uint64_t value = 0;
};

/// The registers of some of a trace's frames, as the walk has found them. One that a call may
/// overwrite is listed with what the callee has made of it. Signal-safe.
struct RegisterLog {
  /// In order of frame. Each frame that is covered has at least one.
  std::span<const RegisterChange> changes;

  bool covers(size_t frame) const {
    return std::ranges::binary_search(changes, frame, {}, &RegisterChange::frame);
  }

  /// Calls `visit(index, range)` with the part of the stack that each frame takes up. That ends at
  /// 0 if the caller's sp is not known.
  template <class Visit>
  void for_each_frame(uint8_t sp_column, const Visit& visit) const {
    const RegisterChange* callee = nullptr;
    for (const RegisterChange& sp : changes) {
      if (sp.column != sp_column || !sp.is_known) continue;
      if (callee != nullptr)
        visit(callee->frame,
              AddressRange{callee->value, sp.frame == callee->frame + 1 ? sp.value : 0});
      callee = &sp;
    }
    if (callee != nullptr) visit(callee->frame, AddressRange{callee->value, 0});
  }

  std::optional<uint64_t> find(size_t frame, uint64_t column) const {
    auto change = std::ranges::upper_bound(changes, frame, {}, &RegisterChange::frame);
    if (change == changes.begin() || change[-1].frame != frame) return std::nullopt;
    while (change != changes.begin()) {
      --change;
      if (change->column != column && change->column != RegisterChange::every_column) continue;
      return change->is_known ? std::optional(change->value) : std::nullopt;
    }
    return std::nullopt;
  }
};

}  // namespace unspool::unwind
