#include "crash/reporting/interrupted_waits.hpp"

#include <algorithm>
#include <cerrno>

#include "arch/registers.hpp"
#include "arch/signal_frame.hpp"
#include "base/bytes.hpp"
#include "process/call_kinds.hpp"
#include "process/module.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::crash {
namespace {

/// Those that the program handles, while waits are being mended.
std::atomic<SignalSet> handled_signals;

bool is_cut(const StoppedThread& answer) {
  return answer.crash == nullptr && arch::has_interrupted_call(answer.context);
}

#if defined(__x86_64__)
/// Since 2.41, glibc makes each call that can be cancelled from one piece of assembly. The function
/// that calls that has the number as its seventh argument, which is on the stack.
[[gnu::noinline]] int64_t cancellable_call(const arch::Registers& registers) {
  unwind::Frame frame = unwind::Frame::interrupted(arch::host, registers);
  unwind::LocalWalk local;
  uint64_t number = 0;
  const bool is_found = local.step(frame).is_taken() && local.step(frame).is_taken() &&
                        local.memory.read_word(frame.sp, number);
  return is_found ? static_cast<int64_t>(number) : -1;
}
#endif

/// On x86-64 the C library mostly loads a call's number just before it. That holds where /proc does
/// not tell, as after `setuid`. -1 if it is not there.
int64_t call_in_code([[maybe_unused]] const void* context) {
#if defined(__x86_64__)
  constexpr size_t rcx = 2;
  constexpr uint8_t move_to_eax = 0xb8;
  constexpr uint16_t call = 0x050f;
  const arch::Registers registers = arch::registers_from_context(context);
  const Address pc = registers[arch::host.pc];
  // A system call leaves its return address in rcx.
  if (registers[rcx] != pc || is_unmapped(pc - 7) || is_unmapped(pc - 1)) return -1;
  const auto* code = to_pointer<const uint8_t>(pc - 7);
  if (code[0] == move_to_eax && load<uint16_t>(code + 5) == call) return load<int32_t>(code + 1);
  // mov %r11, 8(%rsp); syscall
  constexpr uint8_t cancellable[] = {0x4c, 0x89, 0x5c, 0x24, 0x08, 0x0f, 0x05};
  if (std::ranges::equal(cancellable, Bytes(code, 7))) return cancellable_call(registers);
  // mov N(%rsp), %rax; syscall: the same call while cancelling is turned off.
  constexpr uint32_t load_from_stack = 0x24448b48;
  const Address slot = registers[arch::host.sp] + static_cast<Address>(load<int8_t>(code + 4));
  if (load<uint32_t>(code) == load_from_stack && load<uint16_t>(code + 5) == call &&
      !is_unmapped(slot))
    return load<int64_t>(to_pointer(slot));
#endif
  return -1;
}

/// The thread may have gone on to another call since we looked.
bool has_failed_in(const process::SleepingCall& call, const void* context) {
  const arch::Registers registers = arch::registers_from_context(context);
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    // Register 0 has the result.
    const uint8_t place = process::argument_registers[index];
    if (place != 0 && registers[place] != call.arguments[index]) return false;
  }
  return registers[arch::host.pc] == call.pc && registers[arch::host.sp] == call.sp;
}

}  // namespace

InterruptedWaits::~InterruptedWaits() { handled_signals = 0; }

InterruptedWaits::InterruptedWaits(Milliseconds deadline) {
  for (int signal = 1; signal <= 64; ++signal) {
    if (!is_fatal(signal) && signal != private_signal && action_of(signal).has_handler()) {
      handled_signals |= set_of(signal);
    }
  }
  process::Tasks tasks;
  if (!tasks.open(process::Module::this_process)) return;
  static_cast<void>(tasks.for_each([&](int thread) {
    if (now() >= deadline) return;
    const std::optional<process::SleepingCall> call = tasks.sleeping_call(thread);
    if (call && process::is_repeatable(call->number)) {
      static_cast<void>(waits_.push_back({thread, *call}));
    }
  }));
  std::ranges::sort(waits_, {}, &Wait::thread);
}

void InterruptedWaits::arrange_restarts(std::span<const RollCall::Member> members) const {
  for (const RollCall::Member& member : members) {
    StoppedThread* answer = member.answer;
    if (answer == nullptr || !is_cut(*answer)) continue;
    const Wait* wait = std::ranges::lower_bound(waits_, member.thread, {}, &Wait::thread);
    // The code comes first, since /proc shows only `restart_syscall` once a process has been
    // continued.
    if (const int64_t number = call_in_code(answer->context); process::is_repeatable(number)) {
      answer->cut_call = number;
    } else if (wait != waits_.end() && wait->thread == member.thread &&
               has_failed_in(wait->call, answer->context)) {
      answer->cut_call = wait->call.number;
      answer->first_argument = wait->call.arguments[0];
    }
  }
}

WaitStandIn::WaitStandIn(const StoppedThread& answer) : answer_(answer) {
  if (is_cut(answer)) ending_ = awaited_ = handled_signals & ~mask_in(answer.context);
}

bool WaitStandIn::sleep(Milliseconds limit) {
  if (awaited_ == 0) return false;
  siginfo_t info;
  const timespec timeout = to_timespec(limit);
  const long answer =
      sys::direct_call(SYS_rt_sigtimedwait, &awaited_, &info, &timeout, sizeof awaited_);
  if (answer > 0) {
    awaited_ &= ~set_of(info.si_signo);
    send_again(info);
  } else if (answer == -EAGAIN) {
    time_waited += limit;
  } else if (answer != -EINTR) {
    awaited_ = 0;
  }
  return true;
}

void WaitStandIn::finish() const {
  if (answer_.cut_call >= 0 && (pending_signals() & ending_) == 0) {
    arch::repeat_call(answer_.context, answer_.cut_call, answer_.first_argument);
  }
}

}  // namespace unspool::crash
