#include "crash/turns.hpp"

#include "arch/private_stack.hpp"
#include "crash/roll_call.hpp"
#include "crash/signals.hpp"
#include "unwind/capture.hpp"

namespace unspool::crash {
namespace {

std::atomic<int> reporting_thread;
/// The process is about to die of a crash that has been reported, unless it is alive after this.
std::atomic<Milliseconds> dying_until;

struct {
  std::atomic<int> thread;
  std::atomic<Address> pc;
  std::atomic<Address> sp;
} last_crash;

/// Whether the thread is still at the last crash, or inside a handler that interrupted it.
bool continues_last_crash(const void* context) {
  constexpr int deepest_handler = 64;
  const arch::Registers registers = arch::registers_from_context(context);
  if (registers[arch::host.pc] == last_crash.pc && registers[arch::host.sp] == last_crash.sp) {
    return true;
  }
  bool is_found = false;
  int depth = 0;
  unwind::walk_from(registers, [&](const unwind::TraceEntry& entry) {
    is_found = depth > 0 && entry.exact && entry.address == last_crash.pc;
    return !is_found && ++depth < deepest_handler;
  });
  return is_found;
}

bool is_old_news(const Incident& incident, int self) {
  if (incident.crash == nullptr || last_crash.thread != self) return false;
  // A container's first process outlives its SIGABRT, and `abort` goes on to fault on purpose.
  if (now() < dying_until) return true;
  bool continues = false;
  static_cast<void>(arch::run_on_private_stack(
      size_t{64} << 10, [&] { continues = continues_last_crash(incident.context); }));
  return continues;
}

[[gnu::noinline]] void remember(const Incident& incident, int self) {
  const arch::Registers registers = arch::registers_from_context(incident.context);
  last_crash.thread = self;
  last_crash.pc = registers[arch::host.pc];
  last_crash.sp = registers[arch::host.sp];
  dying_until = incident.is_final ? now() + hold_until_death : 0;
}

}  // namespace

void report_once(const Settings& settings, const Incident& incident) {
  const int self = this_thread_id();
  if (reporting_thread == self || is_old_news(incident, self)) return;
  while (!try_to_claim(reporting_thread)) {
    Answer answer{.context = incident.context, .crash = incident.crash};
    answer_roll_call(answer);
    if (answer.is_reported) return;
    sleep_until(now() + 1);
  }
  // A vfork child leaves its own death in our memory.
  if (is_thread_of_this_process(last_crash.thread)) sleep_until(dying_until);
  write_report(settings, incident);
  if (incident.crash != nullptr) remember(incident, self);
  reporting_thread = 0;
}

void forget_last_crash() {
  int self = this_thread_id();
  last_crash.thread.compare_exchange_strong(self, 0);
}

}  // namespace unspool::crash
