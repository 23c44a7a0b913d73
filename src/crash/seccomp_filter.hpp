#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

// Works out what a seccomp filter would do with a system call, without making it. Thread-safe and
// signal-safe.

namespace unspool::crash {

/// The filter's SECCOMP_RET_* value. A program that the kernel would not accept kills.
uint32_t run_filter(std::span<const sock_filter> program, const seccomp_data& call);

/// Whether the caller goes on undisturbed after that verdict, if perhaps with an error.
constexpr bool is_harmless(uint32_t verdict) {
  const uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
  return action != SECCOMP_RET_KILL_PROCESS && action != SECCOMP_RET_KILL_THREAD &&
         action != SECCOMP_RET_TRAP;
}

}  // namespace unspool::crash
