#include "crash/reporting/interrupted_waits.hpp"

#include <algorithm>
#include <cerrno>

#include "arch/registers.hpp"
#include "arch/signal_frame.hpp"
#include "process/call_kinds.hpp"
#include "process/module.hpp"
#include "report/waits/system_calls.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::crash {
namespace {

/// Those that the program handles, while waits are being mended.
std::atomic<SignalSet> handled_signals;

bool is_cut(const StoppedThread& answer) {
  return answer.crash == nullptr && arch::has_interrupted_call(answer.context);
}

/// The call's number from the code before it. That holds where /proc does not tell, as after
/// `setuid`. -1 if it is not there.
[[gnu::noinline]] int64_t call_in_code(const void* context) {
  unwind::LocalWalk local;
  return report::number_in_code(local.walker(), arch::registers_from_context(context));
}

/// The thread may have gone on to another call since we looked.
bool has_failed_in(const process::SleepingCall& call, const void* context) {
  const arch::Registers registers = arch::registers_from_context(context);
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    // Register 0 has the result.
    const uint8_t place = arch::host.call_argument_registers[index];
    if (place != 0 && registers[place] != call.arguments[index]) return false;
  }
  return registers[arch::host.pc] == call.pc && registers[arch::host.sp] == call.sp;
}

}  // namespace

InterruptedWaits::~InterruptedWaits() { handled_signals = 0; }

SleepingCalls::SleepingCalls(Milliseconds deadline) {
  process::Tasks tasks;
  if (!tasks.open(process::Module::this_process)) return;
  const int self = this_thread_id();
  static_cast<void>(tasks.for_each([&](int thread) {
    if (thread == self || now() >= deadline) return;
    if (const auto call = tasks.sleeping_call(thread))
      static_cast<void>(calls_.push_back({thread, *call}));
  }));
  std::ranges::sort(calls_, {}, &Entry::thread);
}

std::optional<process::SleepingCall> SleepingCalls::of(int thread) const {
  const Entry* found = std::ranges::lower_bound(calls_, thread, {}, &Entry::thread);
  return found != calls_.end() && found->thread == thread ? std::optional(found->call)
                                                          : std::nullopt;
}

InterruptedWaits::InterruptedWaits(const SleepingCalls& calls) : calls_(calls) {
  for (int signal = 1; signal <= 64; ++signal) {
    if (!is_fatal(signal) && signal != private_signal && action_of(signal).has_handler()) {
      handled_signals |= set_of(signal);
    }
  }
}

void InterruptedWaits::arrange_restarts(std::span<const RollCall::Member> members) const {
  for (const RollCall::Member& member : members) {
    StoppedThread* answer = member.answer;
    if (answer == nullptr || !is_cut(*answer)) continue;
    const std::optional<process::SleepingCall> call = calls_.of(member.thread);
    // The code comes first, since /proc shows only `restart_syscall` once a process has been
    // continued.
    if (const int64_t number = call_in_code(answer->context); process::is_repeatable(number)) {
      answer->cut_call = number;
    } else if (call && process::is_repeatable(call->number) &&
               has_failed_in(*call, answer->context)) {
      answer->cut_call = call->number;
      answer->first_argument = call->arguments[0];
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
