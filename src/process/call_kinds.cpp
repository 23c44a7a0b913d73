#include "process/call_kinds.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

namespace unspool::process {
namespace {

constexpr int64_t resumed_calls[] = {
    SYS_futex,    SYS_nanosleep,     SYS_clock_nanosleep, SYS_restart_syscall, SYS_ppoll,
    SYS_pselect6, SYS_rt_sigsuspend, SYS_wait4,           SYS_waitid,
#if defined(__x86_64__)
    SYS_poll,     SYS_select,        SYS_pause,
#endif
};

}  // namespace

bool survives_stop(int64_t number) {
  return std::ranges::find(resumed_calls, number) != std::end(resumed_calls);
}

// No list of the others could be whole: any call that reaches a socket, a driver or a file system
// may fail so. The result of rt_sigreturn is that of the code which it returns to.
bool is_repeatable(int64_t number) {
  return number >= 0 && number != SYS_close && number != SYS_rt_sigreturn;
}

bool counts_as_write(int64_t number) {
  return number == SYS_write || number == SYS_writev || number == SYS_pwritev2 ||
         number == SYS_sendfile;
}

bool may_end_halfway(const SleepingCall& call) {
  switch (call.number) {
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
      return true;
    case SYS_recvfrom:
      return (call.arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg:
      return (call.arguments[2] & MSG_WAITALL) != 0;
    default:
      return counts_as_write(call.number);
  }
}

}  // namespace unspool::process
