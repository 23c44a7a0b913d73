#pragma once

#include "unwind/walker.hpp"

namespace unspool::unwind {

/// /proc does not give a sleeping thread's frame pointer, which x86-64 code that keeps one is
/// unwound by. This works it out from the code of the first function that needs it, if that
/// function's frame has a fixed size. Thread-safe.
std::optional<Address> infer_frame_pointer(const Walker& walker, Frame frame);

}  // namespace unspool::unwind
