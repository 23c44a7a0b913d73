#include "inspect/system_calls.hpp"

#include <cerrno>

#include "target/call_kinds.hpp"

namespace unspool::inspect {

namespace {

/// A call that survives a stop has failed for a reason of its own.
bool is_cut_by_stop(int64_t number) {
  return target::is_repeatable(number) && !target::survives_stop(number);
}

}  // namespace

unwind::Frame frame_of(const target::SleepingCall& call) {
  unwind::Frame frame(arch::host, call.pc, call.sp, true);
  for (size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index) {
    frame.registers.set(target::argument_registers[index],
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
  if (!is_cut_by_stop(static_cast<int64_t>(status[orig_rax]))) return false;
  result = static_cast<uint64_t>(restart_unless_handled);
#else
  // Here the kernel has made that choice before the stop, and the result has replaced x0.
  constexpr size_t x8 = 8;
  constexpr uint64_t call_size = 4;
  uint64_t& pc = status[arch::host.pc];
  if (!before || !is_cut_by_stop(before->number) || before->pc != pc ||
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
