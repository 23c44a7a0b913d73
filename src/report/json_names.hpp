#pragma once

#include <iterator>
#include <string_view>

#include "arch/registers.hpp"
#include "report/waits/wait.hpp"
#include "unwind/trace.hpp"

// The words of the JSON format that its writer and its reader share.

namespace unspool::report {

inline constexpr std::string_view format_name = "unspool-report";
inline constexpr unsigned format_version = 1;

/// Indexed by `unwind::StopReason`.
inline constexpr std::string_view stop_names[] = {
    "end_of_stack",      "buffer_full",        "no_unwind_info", "bad_unwind_info",
    "unreadable_memory", "bad_return_address", "corrupt_stack"};
static_assert(std::size(stop_names) == static_cast<size_t>(unwind::StopReason::corrupt_stack) + 1);

/// Indexed by `arch::FaultAccess`.
inline constexpr std::string_view access_names[] = {"unknown", "read", "write", "execute"};
static_assert(std::size(access_names) == static_cast<size_t>(arch::FaultAccess::execute) + 1);

/// Indexed by `Wait::Kind` and `Wait::Owner`.
inline constexpr std::string_view wait_names[] = {"call",      "condition",  "mutex",
                                                  "read_lock", "write_lock", "join"};
static_assert(std::size(wait_names) == static_cast<size_t>(Wait::Kind::join) + 1);
inline constexpr std::string_view owner_names[] = {"unknown", "thread", "ended", "elsewhere",
                                                   "readers"};
static_assert(std::size(owner_names) == static_cast<size_t>(Wait::Owner::readers) + 1);

}  // namespace unspool::report
