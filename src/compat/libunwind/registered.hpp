#pragma once

#include "compat/libunwind/abi.hpp"
#include "unwind/jit/registration.hpp"

// What registered code says of itself, in any process. As signal-safe as the memory.

namespace unspool::libunwind {

Status describe_registered(const unwind::Registration& registration, unwind::RecordReader& records,
                           Address address, unw_proc_info_t& info);

/// Writes the registered code's name to `out`; `ErrorKind::not_found` if it has none. Otherwise
/// `code` is the answer for the caller.
Status name_registered(const unwind::Registration& registration, process::Memory& memory,
                       Address address, const NameOutput& out, int& code);

}  // namespace unspool::libunwind
