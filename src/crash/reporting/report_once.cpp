#include "crash/reporting/report_once.hpp"

#include "crash/reporting/roll_call.hpp"
#include "crash/reserve.hpp"
#include "crash/signals.hpp"
#include "unwind/fast/capture.hpp"

namespace unspool::crash {
namespace {

std::atomic<int> reporting_thread;
std::atomic<bool> is_report_final;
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
    is_found =
        depth > 0 && !entry.address.is_return_address() && entry.address.value == last_crash.pc;
    return !is_found && ++depth < deepest_handler;
  });
  return is_found;
}

bool is_old_news(const Incident& incident, int self) {
  if (incident.crash == nullptr || last_crash.thread != self) return false;
  // A container's first process outlives its SIGABRT, and `abort` goes on to fault on purpose.
  if (now() < dying_until) return true;
  bool continues = false;
  run_walk([&] { continues = continues_last_crash(incident.context); });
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
    StoppedThread answer{.context = incident.context, .crash = incident.crash};
    answer_roll_call(answer);
    if (answer.is_reported) return;
    sleep_until(now() + 1);
  }
  // A vfork child leaves its own death in our memory.
  if (is_thread_of_this_process(last_crash.thread)) sleep_until(dying_until);
  is_report_final = incident.is_final;
  write_report(settings, incident);
  if (incident.crash != nullptr) remember(incident, self);
  is_report_final = false;
  reporting_thread = 0;
}

bool is_reporting() { return is_thread_of_this_process(reporting_thread); }

void wait_while_dying() {
  if (!is_report_final && dying_until == 0) return;
  const int self = this_thread_id();
  const auto is_other = [&](int thread) {
    return thread != self && is_thread_of_this_process(thread);
  };
  while (is_report_final && is_other(reporting_thread)) sleep_until(now() + 1);
  if (is_other(last_crash.thread)) sleep_until(dying_until);
}

void forget_last_crash() {
  int self = this_thread_id();
  last_crash.thread.compare_exchange_strong(self, 0);
}

}  // namespace unspool::crash
