#include "inspect/system_calls.hpp"

#include <algorithm>
#include <cerrno>

namespace unspool::inspect {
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

/// These have done nothing when they fail with EINTR, unlike close. Those on descriptors fail
/// that way on a socket with a timeout.
constexpr int64_t repeatable_calls[] = {
    SYS_epoll_pwait,
    epoll_pwait2_number,
    io_uring_enter_number,
    SYS_rt_sigtimedwait,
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

/// By DWARF number.
#if defined(__x86_64__)
constexpr uint8_t argument_registers[] = {5, 4, 1, 10, 8, 9};
#else
constexpr uint8_t argument_registers[] = {0, 1, 2, 3, 4, 5};
#endif

bool is_among(int64_t number, std::span<const int64_t> calls) {
  return std::ranges::find(calls, number) != calls.end();
}

}  // namespace

bool survives_stop(int64_t number) { return is_among(number, resumed_calls); }

unwind::Frame frame_of(const target::SleepingCall& call) {
  unwind::Frame frame(arch::host, call.pc, call.sp, true);
  for (size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index) {
    frame.registers.set(argument_registers[index],
                        {unwind::Location::Kind::value, call.arguments[index]});
  }
  return frame;
}

bool arrange_restart(std::span<uint64_t> status, [[maybe_unused]] target::Tasks& tasks,
                     [[maybe_unused]] int thread,
                     [[maybe_unused]] const std::optional<target::SleepingCall>& before) {
  uint64_t& result = status[arch::host.status_indexes[0]];
  if (static_cast<int64_t>(result) != -EINTR) return false;
#if defined(__x86_64__)
  // On the way out the kernel repeats the call, or turns this into EINTR if a handler runs first.
  constexpr int64_t restart_unless_handled = -514;  // ERESTARTNOHAND
  constexpr size_t orig_rax = 15;
  if (!is_among(static_cast<int64_t>(status[orig_rax]), repeatable_calls)) return false;
  result = static_cast<uint64_t>(restart_unless_handled);
#else
  // Here the kernel has made that choice before the stop, and the result has replaced x0.
  constexpr size_t x8 = 8;
  constexpr uint64_t call_size = 4;
  uint64_t& pc = status[arch::host.pc];
  if (!before || !is_among(before->number, repeatable_calls) || before->pc != pc ||
      before->sp != status[arch::host.sp] || static_cast<uint64_t>(before->number) != status[x8]) {
    return false;
  }
  const auto set = [&](const char* name) {
    return tasks.status_field(thread, name, 16).value_or(0);
  };
  if (((set("SigPnd") | set("ShdPnd")) & ~set("SigBlk")) != 0) return false;
  result = before->arguments[0];
  pc -= call_size;
#endif
  return true;
}

}  // namespace unspool::inspect
