// `syscall` and `prctl`, through which a program can do what the other wrappers are there to see.

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>

#include "crash/preload/children/programs.hpp"
#include "crash/preload/endings.hpp"
#include "crash/preload/masks.hpp"
#include "crash/preload/memory_limits.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/sandbox.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/threads.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/error_file.hpp"

namespace unspool::preload {
namespace {

long with_errno(long answer) {
  constexpr long lowest_error = -4095;
  if (answer >= 0 || answer < lowest_error) return answer;
  errno = static_cast<int>(-answer);
  return -1;
}

bool is_bad_pointer(long pointer) {
  return pointer != 0 && crash::is_unmapped(static_cast<Address>(pointer));
}

long set_seccomp_mode(long mode, long program, FunctionRef<long()> call) {
  if (mode != SECCOMP_MODE_STRICT && mode != SECCOMP_MODE_FILTER) return call();
  return install_filter(
      mode == SECCOMP_MODE_STRICT ? SECCOMP_SET_MODE_STRICT : SECCOMP_SET_MODE_FILTER, 0,
      to_pointer(program), call);
}

constexpr bool is_redirection(long number, long to) {
#ifdef SYS_dup2
  if (number == SYS_dup2) return static_cast<int>(to) == STDERR_FILENO;
#endif
  return number == SYS_dup3 && static_cast<int>(to) == STDERR_FILENO;
}

constexpr bool is_closing(long number, long first, long last) {
  return (number == SYS_close || number == sys::close_range_number) &&
         static_cast<unsigned>(first) <= STDERR_FILENO &&
         static_cast<unsigned>(number == SYS_close ? first : last) >= STDERR_FILENO;
}

constexpr bool is_watched(long number, long a, long b) {
  return number == SYS_seccomp || (number == SYS_prctl && static_cast<int>(a) == PR_SET_SECCOMP) ||
         number == SYS_sigaltstack || number == SYS_mlockall || is_closing(number, a, b) ||
         number == SYS_exit_group || number == SYS_execve || number == SYS_kill ||
         number == SYS_tgkill ||
         (number == SYS_rt_sigprocmask && static_cast<unsigned>(a) <= SIG_SETMASK) ||
         (number == SYS_rt_sigaction && static_cast<int>(a) == crash::private_signal) ||
         is_redirection(number, b);
}

[[gnu::noinline]] long watch(long number, long a, long b, long c, long d, long e);

}  // namespace

#if defined(__x86_64__)
// The last argument is on the stack, where a tail call leaves it untouched. To name it would let
// the compiler write it back, over a word that may not be an argument at all.
UNSPOOL_WRAPPER(long, syscall, (long number, long a, long b, long c, long d, long e)) {
  if (is_watched(number, a, b)) return watch(number, a, b, c, d, e);
  return next_syscall.get()(number, a, b, c, d, e);
}
#else
UNSPOOL_WRAPPER(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  if (is_watched(number, a, b)) return watch(number, a, b, c, d, e);
  return next_syscall.get()(number, a, b, c, d, e, f);
}
#endif

UNSPOOL_WRAPPER(int, prctl, (int option, long a, long b, long c, long d)) {
  const auto call = [&] { return next_prctl.get()(option, a, b, c, d); };
  return option == PR_SET_SECCOMP ? static_cast<int>(set_seccomp_mode(static_cast<int>(a), b, call))
                                  : call();
}

namespace {

long watch(long number, long a, long b, long c, long d, long e) {
  const auto next =
      reinterpret_cast<long (*)(long, ...)>(reinterpret_cast<Address>(next_syscall.get()));
  const auto call = [&] { return next(number, a, b, c, d, e); };
  switch (number) {
    case SYS_seccomp:
      return install_filter(static_cast<unsigned>(a), static_cast<unsigned>(b), to_pointer(c),
                            call);
    case SYS_prctl:
      return set_seccomp_mode(static_cast<int>(b), c, call);
    case SYS_sigaltstack:
      return exchange_stack(to_pointer<stack_t>(a), to_pointer<stack_t>(b));
    case SYS_rt_sigaction:
      // Some programs reset every signal in a child, which the next sample would then kill.
      if (!is_sampling || is_state_borrowed() || d != sizeof(SignalSet) || is_bad_pointer(b) ||
          is_bad_pointer(c))
        return call();
      crash::exchange_private_action(to_pointer<crash::Action>(b), to_pointer<crash::Action>(c));
      return 0;
    case SYS_mlockall:
      return lock_memory(static_cast<int>(a));
    case SYS_exit_group:
      prepare_to_end();
      return call();
    case SYS_execve:
      return replace_program(
          {to_pointer<char>(a)}, to_pointer<char* const>(c),
          [&](Strings changed) { return static_cast<int>(next(number, a, b, changed)); });
    case SYS_kill:
    case SYS_tgkill:
      prepare_for_kill(static_cast<int>(a), static_cast<int>(number == SYS_kill ? b : c));
      return call();
    case SYS_rt_sigprocmask: {
      block_hidden_faults();
      const long result = call();
      hide_blocked_faults();
      if (is_sampling) crash::unblock(crash::set_of(crash::private_signal));
      return result;
    }
    default:
      break;
  }
  if (is_closing(number, a, b)) {
    crash::note_closing_of_error_file();
    return call();
  }
  return a == b ? call() : crash::redirect_error_file([&] { return static_cast<int>(call()); });
}

}  // namespace

/// What the linker makes the engine call for `syscall`.
long engine_call(long number, long a, long b, long c, long d, long e, long f) asm("__wrap_syscall");
long engine_call(long number, long a, long b, long c, long d, long e, long f) {
  return with_errno(sys::direct_call(number, a, b, c, d, e, f));
}

}  // namespace unspool::preload
