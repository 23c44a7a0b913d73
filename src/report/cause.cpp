#include "report/cause.hpp"

#include <iterator>

#include "base/text.hpp"

namespace unspool::report {
namespace {

using arch::FaultAccess;

/// Linux keeps this much unmapped, so that a member of a null pointer faults too.
constexpr Address null_area = 0x10000;

constexpr std::string_view signal_names[] = {
    "",          "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",   "SIGTRAP", "SIGABRT", "SIGBUS",
    "SIGFPE",    "SIGKILL", "SIGUSR1",   "SIGSEGV", "SIGUSR2",  "SIGPIPE", "SIGALRM", "SIGTERM",
    "SIGSTKFLT", "SIGCHLD", "SIGCONT",   "SIGSTOP", "SIGTSTP",  "SIGTTIN", "SIGTTOU", "SIGURG",
    "SIGXCPU",   "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO",   "SIGPWR",  "SIGSYS"};

struct CodeText {
  int signal;
  int code;
  const char* text;
};

// Codes of SIGSEGV that older headers lack.
constexpr int delayed_tag_fault = 8;
constexpr int tag_fault = 9;
constexpr int control_protection_fault = 10;

constexpr CodeText code_texts[] = {
    {SIGSEGV, SEGV_MAPERR, "not mapped"},
    {SIGSEGV, SEGV_ACCERR, "not permitted"},
    {SIGSEGV, SEGV_PKUERR, "denied by a protection key"},
    {SIGSEGV, SEGV_BNDERR, "out of bounds"},
    {SIGSEGV, tag_fault, "memory tag mismatch"},
    {SIGBUS, BUS_ADRALN, "misaligned"},
    {SIGBUS, BUS_OBJERR, "hardware error"},
    {SIGBUS, BUS_ADRERR, "past the end of a mapped file, or its device failed"},
    {SIGBUS, BUS_MCEERR_AR, "hardware memory error"},
    {SIGBUS, BUS_MCEERR_AO, "hardware memory error"},
    {SIGFPE, FPE_INTDIV, "integer division by zero or overflow"},
    {SIGFPE, FPE_INTOVF, "integer overflow"},
    {SIGFPE, FPE_FLTDIV, "floating-point division by zero"},
    {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
    {SIGFPE, FPE_FLTUND, "floating-point underflow"},
    {SIGFPE, FPE_FLTRES, "inexact floating-point result"},
    {SIGFPE, FPE_FLTINV, "invalid floating-point operation"},
    {SIGILL, ILL_PRVOPC, "privileged instruction"},
};

const char* code_text(const Cause& cause, const char* fallback) {
  for (const CodeText& entry : code_texts) {
    if (entry.signal == cause.signal && entry.code == cause.code) return entry.text;
  }
  return fallback;
}

bool is_sent(int code) { return code == SI_USER || code == SI_QUEUE || code == SI_TKILL; }

/// A push or a stack probe faults just below sp; once a new frame has moved sp off the stack, any
/// store into that frame may. A large frame can span the guard page, and end in other memory.
bool overflows_stack(Address address, const FaultSite& site) {
  constexpr uint64_t largest_probe = uint64_t{64} << 10;
  constexpr uint64_t largest_frame = uint64_t{1} << 30;
  if (site.access == FaultAccess::execute || site.sp < null_area) return false;
  if (address < site.sp) return site.sp - address <= largest_probe;
  return (!site.sp_is_readable && address - site.sp <= largest_frame) ||
         (address < site.inner_frames_end && site.inner_frames_end - site.sp <= largest_frame);
}

/// Whether the page is what was wrong, and not the pointer's tag, alignment or use.
bool is_page_fault(const Cause& cause) {
  return cause.signal == SIGSEGV && (cause.code == SEGV_MAPERR || cause.code == SEGV_ACCERR);
}

/// The words for a fault that comes with no address of data; null for any other.
const char* describe_without_address(const Cause& cause) {
  // x86-64 gives no address when it refuses one without looking at the page tables.
  if (cause.code == SI_KERNEL) {
    return "general protection fault (a wild pointer or a misaligned vector access)";
  }
  if (cause.signal == SIGSEGV && cause.code == control_protection_fault) {
    return "control protection fault (a return address differs from the shadow stack's, or an "
           "indirect branch has no landing pad)";
  }
  if (cause.signal == SIGSEGV && cause.code == delayed_tag_fault) {
    return "memory tag mismatch (found late: the access was made before this point)";
  }
  if (cause.address.value_or(0) != 0) return nullptr;
  if (cause.signal == SIGBUS && cause.code == BUS_ADRALN) return "misaligned access";
  if (!is_page_fault(cause)) return code_text(cause, "invalid memory access");
  return cause.address ? nullptr : "invalid memory access";
}

void print_wild_pointer(Writer& out, const arch::WildPointer& pointer) {
  out.text("a wild pointer: non-canonical address 0x").hex(pointer.value);
  if (!pointer.holder.empty()) out.text(" in ").printable(pointer.holder);
}

void print_memory_fault(Writer& out, const Cause& cause) {
  if (cause.wild_pointer && !cause.address) {
    print_wild_pointer(out.text("general protection fault ("), *cause.wild_pointer);
    out.character(')');
    return;
  }
  if (const char* words = describe_without_address(cause)) {
    out.text(words);
    return;
  }
  if (cause.stack_overflow) {
    out.text("stack overflow at address 0x").hex(*cause.address);
    return;
  }
  const char* detail = code_text(cause, "invalid");
  switch (cause.access) {
    case FaultAccess::read:
      out.text("read from");
      break;
    case FaultAccess::write:
      out.text("write to");
      break;
    case FaultAccess::unknown:
      out.text("access to");
      break;
    case FaultAccess::execute:
      out.text(cause.signal == SIGSEGV ? "call through a bad pointer to" : "execution at");
      if (cause.signal == SIGSEGV && cause.code == SEGV_ACCERR) detail = "not executable";
      break;
  }
  out.text(" address 0x").hex(*cause.address).text(" (");
  if (cause.wild_pointer) {
    print_wild_pointer(out, *cause.wild_pointer);
  } else if (!is_page_fault(cause) || *cause.address >= null_area) {
    out.text(detail);
  } else if (*cause.address == 0 || cause.access == FaultAccess::execute) {
    out.text("null pointer");
  } else {
    out.text("a member at offset ").decimal(*cause.address).text(" of a null pointer");
  }
  out.character(')');
}

void print_kernel_reason(Writer& out, const Cause& cause) {
  switch (cause.signal) {
    case SIGSEGV:
    case SIGBUS:
      print_memory_fault(out, cause);
      return;
    case SIGFPE:
      out.text(code_text(cause, "arithmetic error"));
      return;
    case SIGILL:
      out.text(code_text(cause, "illegal instruction"));
      return;
    case SIGTRAP:
      out.text("breakpoint or trap instruction");
      return;
    default:
      break;
  }
  if (cause.system_call) {
    out.text("system call ").signed_decimal(*cause.system_call).text(" is not allowed");
  } else {
    out.text("sent by the kernel");
  }
}

void print_sender(Writer& out, const Cause& cause) {
  if (!cause.sender) {
    out.text(cause.signal == SIGABRT ? "aborted" : "raised by the process itself");
  } else if (*cause.sender == 0) {
    out.text("sent from outside the PID namespace");
  } else {
    out.text("sent by process ").signed_decimal(*cause.sender);
    if (!cause.sender_name.empty()) out.text(" (").printable(cause.sender_name).character(')');
  }
}

/// Joins the lines of a message, which glibc ends with a newline.
void print_message(Writer& out, std::string_view message) {
  const char* separator = ": ";
  while (!message.empty()) {
    const std::string_view line = take_until(message, '\n');
    if (!line.empty()) out.text(std::exchange(separator, " ")).printable(line);
  }
}

}  // namespace

Cause cause_of(const siginfo_t& info, const FaultSite& site) {
  Cause cause{.signal = info.si_signo, .code = info.si_code};
  if (is_sent(cause.code) && info.si_pid != site.process_id) cause.sender = info.si_pid;
  if (cause.code <= 0 || cause.code == SI_KERNEL) return cause;

  const Address address = to_address(info.si_addr);
  if (cause.signal == SIGSYS) cause.system_call = info.si_syscall;
  if (cause.signal == SIGILL || cause.signal == SIGFPE) cause.address = address;
  if ((cause.signal == SIGSEGV || cause.signal == SIGBUS) &&
      (address != 0 || is_page_fault(cause))) {
    cause.address = address;
    cause.access = address == site.pc ? FaultAccess::execute : site.access;
    cause.stack_overflow = is_page_fault(cause) && overflows_stack(address, site);
  }
  return cause;
}

std::string_view signal_name(int signal) {
  return signal >= 0 && signal < std::ssize(signal_names) ? signal_names[signal] : "";
}

void print_cause(Writer& out, const Cause& cause) {
  if (const std::string_view name = signal_name(cause.signal); !name.empty()) {
    out.text(name);
  } else {
    out.text("signal ").signed_decimal(cause.signal);
  }
  out.text(", ");
  if (!cause.exception_type.empty()) {
    out.text("uncaught exception ").printable(cause.exception_type);
    print_message(out, cause.exception_what);
    return;
  }
  if (is_sent(cause.code)) {
    print_sender(out, cause);
  } else if (cause.code < 0) {
    out.text("sent by a timer or other notification");
  } else {
    print_kernel_reason(out, cause);
  }
  print_message(out, cause.abort_message);
}

}  // namespace unspool::report
