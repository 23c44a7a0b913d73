#pragma once

#include "contest.hpp"

/// The paths of one build of our drop-ins.
struct DropIns {
  const char* libunwind;
  const char* execinfo;
};

inline constexpr const char* system_libunwind = "libunwind.so.8";
inline constexpr DropIns usual_drop_ins{UNSPOOL_LIBUNWIND, UNSPOOL_EXECINFO};
inline constexpr DropIns drop_ins_without_find_object{OLD_GLIBC_LIBUNWIND, OLD_GLIBC_EXECINFO};

/// The names of the APIs, in the order of `Pairings`.
inline constexpr std::array api_names{"unw_backtrace", "unw_step", "backtrace"};

/// Loads these and the system's libunwind side by side, each with its own symbols.
Pairings load_pairings(const DropIns& ours);
