#pragma once

#include "arch/registers.hpp"
#include "process/tasks.hpp"
#include "unwind/walker.hpp"

// Which system call a thread of either architecture was sleeping in. Signal-safe if the walker is.

namespace unspool::report {

struct SystemCall {
  int64_t number = -1;
  /// An interruption on AArch64 may overwrite the first, which is then `lost_argument`.
  std::array<uint64_t, 6> arguments{};

  static constexpr uint64_t lost_argument = UINT64_MAX;
};

/// What else is known of a stopped thread's call.
struct CallHints {
  /// The kernel's record, which ptrace and cores have on x86-64: negative outside a call.
  std::optional<int64_t> number;
  /// What /proc showed a moment before.
  std::optional<process::SleepingCall> seen;
};

/// The call that stopping a thread has interrupted; nothing if it was in none.
std::optional<SystemCall> find_interrupted_call(const unwind::Walker& walker,
                                                const arch::Registers& registers,
                                                const CallHints& hints);

/// On x86-64 a call's result replaces its number, but the C library mostly loads that just before.
/// `registers` are those just after the call. -1 unless the code leaves no doubt.
int64_t number_in_code(const unwind::Walker& walker, const arch::Registers& registers);

/// A system call that a thread may sleep in.
struct KnownCall {
  std::string_view name;
  /// -1 where the architecture lacks it.
  int16_t x86_64;
  int16_t aarch64;
  enum class FirstArgument : uint8_t { other, descriptor, poll_list } first = FirstArgument::other;
};

/// Null for any other.
const KnownCall* find_known_call(const arch::Architecture& architecture, int64_t number);

}  // namespace unspool::report
