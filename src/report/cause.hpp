#pragma once

#include <csignal>
#include <optional>
#include <string_view>

#include "arch/registers.hpp"
#include "base/address.hpp"
#include "base/writer.hpp"

// Works out the cause of a crash from its signal, and puts it in words. Everything here is
// thread-safe and signal-safe. Both architectures number signals alike.

namespace unspool::report {

/// Why a thread crashed. What does not apply or is not known is empty.
struct Cause {
  int signal = 0;
  /// `si_code`.
  int code = 0;
  /// What could not be accessed, or else the instruction at fault.
  std::optional<Address> address;
  arch::FaultAccess access = arch::FaultAccess::unknown;
  /// The pointer at fault, if it is one that `address` cannot tell.
  std::optional<arch::WildPointer> wild_pointer;
  bool stack_overflow = false;
  /// The number of the system call that a seccomp filter refused.
  std::optional<int> system_call;
  /// The process that sent the signal, unless that was this one; 0 if in another PID namespace.
  std::optional<int> sender;
  std::string_view sender_name;
  /// The C++ exception that was not caught, demangled, and its `what()`.
  std::string_view exception_type;
  std::string_view exception_what;
  /// What the C library gave as its reason to abort.
  std::string_view abort_message;

  bool may_be_from_wild_pointer() const {
    return code == SI_KERNEL ? signal == SIGSEGV || signal == SIGBUS
                             : signal == SIGSEGV && code == SEGV_MAPERR && address;
  }
  bool is_own_abort() const { return signal == SIGABRT && !sender; }
};

/// Where a thread was when its signal came.
struct FaultSite {
  int process_id = 0;
  Address pc = 0;
  Address sp = 0;
  /// Whether `sp` points into readable memory, as opposed to a guard page or none.
  bool sp_is_readable = true;
  /// As in `Thread`.
  Address inner_frames_end = 0;
  arch::FaultAccess access = arch::FaultAccess::unknown;
};

/// Fills in all but the text.
Cause cause_of(const siginfo_t& info, const FaultSite& site);

/// Such as "SIGSEGV"; empty for a signal with no name.
std::string_view signal_name(int signal);

/// Writes the cause in words, such as "SIGSEGV, write to address 0x0 (null pointer)", on one line
/// and with no newline.
void print_cause(Writer& out, const Cause& cause);

}  // namespace unspool::report
