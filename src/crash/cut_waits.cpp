#include "crash/cut_waits.hpp"

#include <algorithm>

#include "arch/registers.hpp"
#include "arch/signal_frame.hpp"
#include "target/call_kinds.hpp"
#include "target/module.hpp"

namespace unspool::crash {
namespace {

/// The thread may have gone on to another call since we looked.
bool has_failed_in(const target::SleepingCall& call, const void* context) {
  const arch::Registers registers = arch::registers_from_context(context);
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    // Register 0 has the result.
    const uint8_t place = target::argument_registers[index];
    if (place != 0 && registers[place] != call.arguments[index]) return false;
  }
  return arch::has_interrupted_call(context) && registers[arch::host.pc] == call.pc &&
         registers[arch::host.sp] == call.sp;
}

}  // namespace

void CutWaits::note(Milliseconds deadline) {
  target::Tasks tasks;
  if (!tasks.open(target::Module::this_process)) return;
  static_cast<void>(tasks.for_each([&](int thread) {
    if (now() >= deadline) return;
    const std::optional<target::SleepingCall> call = tasks.sleeping_call(thread);
    if (call && target::is_repeatable(call->number)) {
      static_cast<void>(waits_.push_back({thread, *call}));
    }
  }));
}

void CutWaits::mend(std::span<const RollCall::Member> members) const {
  for (const Wait& wait : waits_.span()) {
    const auto member =
        std::ranges::lower_bound(members, wait.thread, {}, &RollCall::Member::thread);
    if (member == members.end() || member->thread != wait.thread) continue;
    Answer* answer = member->answer;
    if (answer != nullptr && answer->crash == nullptr &&
        has_failed_in(wait.call, answer->context)) {
      answer->cut_call = wait.call.number;
      answer->first_argument = wait.call.arguments[0];
    }
  }
}

}  // namespace unspool::crash
