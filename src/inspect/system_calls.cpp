#include "inspect/system_calls.hpp"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cerrno>

#include "arch/registers.hpp"
#include "crash/signals.hpp"
#include "process/call_kinds.hpp"

namespace unspool::inspect {

namespace {

bool is_cut_by_stop(int64_t number, uint64_t result) {
  // The verifier of BPF programs gives up with another error.
  if (static_cast<int64_t>(result) == -EAGAIN) return number == SYS_bpf;
  // A call that survives a stop has failed for a reason of its own.
  return static_cast<int64_t>(result) == -EINTR && process::is_repeatable(number) &&
         !process::survives_stop(number);
}

#if defined(__aarch64__)

constexpr uint64_t call_size = 4;

bool follows_system_call(int thread, Address pc) {
  constexpr uint32_t svc = 0xd4000001;
  uint64_t code = 0;
  return sys::call(SYS_ptrace, PTRACE_PEEKTEXT, thread, pc - call_size, &code) == 0 &&
         static_cast<uint32_t>(code) == svc;
}

/// The kernel still has the first argument of a thread's last call, but has forgotten the number,
/// without which /proc shows no arguments. So the number is put back for a moment.
std::optional<process::SleepingCall> last_call(process::Tasks& tasks, int thread, int number) {
  const auto set_number = [thread](int value) {
    constexpr int system_call_set = 0x404;  // NT_ARM_SYSTEM_CALL
    iovec buffer{&value, sizeof value};
    sys::call(SYS_ptrace, PTRACE_SETREGSET, thread, system_call_set, &buffer);
  };
  set_number(number);
  const std::optional<process::SleepingCall> call = tasks.sleeping_call(thread);
  set_number(-1);
  return call && call->number == number ? call : std::nullopt;
}

#endif

}  // namespace

unwind::Frame frame_of(const process::SleepingCall& call) {
  unwind::Frame frame(arch::host, unwind::FrameAddress::interrupted_at(call.pc), call.sp);
  for (size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index) {
    frame.registers.set(arch::host.call_argument_registers[index],
                        {unwind::Location::Kind::value, call.arguments[index]});
  }
  return frame;
}

bool arrange_restart(std::span<uint64_t> status, [[maybe_unused]] process::Tasks& tasks,
                     [[maybe_unused]] int thread, [[maybe_unused]] int signal,
                     [[maybe_unused]] const std::optional<process::SleepingCall>& before) {
  uint64_t& result = status[arch::host.status_indexes[0]];
#if defined(__x86_64__)
  // On the way out the kernel repeats the call, or turns this into EINTR if a handler runs first.
  constexpr int64_t restart_unless_handled = -514;  // ERESTARTNOHAND
  const Bytes bytes(reinterpret_cast<const uint8_t*>(status.data()), status.size_bytes());
  if (!is_cut_by_stop(*arch::OtherRegisters::from_status(arch::host, bytes).call_number, result))
    return false;
  result = static_cast<uint64_t>(restart_unless_handled);
#else
  // Here the kernel has made that choice before the stop, and the result has replaced x0.
  constexpr size_t x8 = 8;
  const auto number = static_cast<int>(status[x8]);
  uint64_t& pc = status[arch::host.pc];
  if (!is_cut_by_stop(number, result) || !follows_system_call(thread, pc)) return false;
  const auto set = [&](const char* name) {
    return tasks.status_field(thread, name, 16).value_or(0);
  };
  const crash::SignalSet handled = set("SigCgt");
  const crash::SignalSet pending = (set("SigPnd") | set("ShdPnd")) & ~set("SigBlk");
  if (((pending | (signal != 0 ? crash::set_of(signal) : 0)) & handled) != 0) return false;
  const std::optional<process::SleepingCall> call = last_call(tasks, thread, number);
  if (!call) return false;
  // A thread that is just back from a handler looks the same, but its last call is rt_sigreturn,
  // and the EINTR is its due. The C library's own two signals run none of the program's code.
  const bool has_handlers = (handled & ~(crash::set_of(32) | crash::set_of(33))) != 0;
  const bool was_seen = before && before->number == number && before->pc == pc &&
                        before->arguments[0] == call->arguments[0];
  if (has_handlers && !was_seen) return false;
  result = call->arguments[0];
  pc -= call_size;
#endif
  return true;
}

}  // namespace unspool::inspect
