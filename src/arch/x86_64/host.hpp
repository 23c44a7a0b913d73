#pragma once

#include "arch/x86_64/description.hpp"

namespace unspool::arch {

inline constexpr const Architecture& host = x86_64::description;

inline uint64_t host_code_mask() { return host.default_code_mask; }

[[gnu::always_inline]] inline Address stack_pointer_before_call() {
  return to_address(__builtin_frame_address(0)) + 16;
}

}  // namespace unspool::arch
