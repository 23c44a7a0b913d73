#include "target/call_kinds.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <span>

namespace unspool::target {
namespace {

constexpr int64_t epoll_pwait2_number = 441;
constexpr int64_t io_uring_enter_number = 426;

constexpr int64_t resumed_calls[] = {
    SYS_futex,    SYS_nanosleep,     SYS_clock_nanosleep, SYS_restart_syscall, SYS_ppoll,
    SYS_pselect6, SYS_rt_sigsuspend, SYS_wait4,           SYS_waitid,
#if defined(__x86_64__)
    SYS_poll,     SYS_select,        SYS_pause,
#endif
};

/// Those on descriptors fail with EINTR on a socket with a timeout.
constexpr int64_t repeatable_calls[] = {
    SYS_epoll_pwait,
    epoll_pwait2_number,
    io_uring_enter_number,
    SYS_rt_sigtimedwait,
    SYS_msgrcv,
    SYS_msgsnd,
    SYS_semop,
    SYS_semtimedop,
    SYS_io_getevents,
    SYS_accept,
    SYS_accept4,
    SYS_connect,
    SYS_read,
    SYS_readv,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_recvmmsg,
    SYS_write,
    SYS_writev,
    SYS_sendto,
    SYS_sendmsg,
    SYS_sendmmsg,
#if defined(__x86_64__)
    SYS_epoll_wait,
#endif
};

bool is_among(int64_t number, std::span<const int64_t> calls) {
  return std::ranges::find(calls, number) != calls.end();
}

}  // namespace

bool survives_stop(int64_t number) { return is_among(number, resumed_calls); }

bool is_repeatable(int64_t number) {
  return survives_stop(number) || is_among(number, repeatable_calls);
}

}  // namespace unspool::target
