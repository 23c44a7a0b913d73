#pragma once

#include "unwind/walker.hpp"

namespace unspool::unwind {

/// Works out a sleeping thread's frame pointer, which /proc does not give, and by which x86-64 code
/// that keeps one is unwound. It reads the code of the first function that needs it, and succeeds
/// only if that function's frame has a fixed size. Thread-safe.
std::optional<Address> infer_frame_pointer(const Walker& walker, Frame frame);

}  // namespace unspool::unwind
