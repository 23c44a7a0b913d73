#include "crash/preload/sampling/samples.hpp"

#include "arch/private_stack.hpp"
#include "base/hash.hpp"
#include "crash/own_pages.hpp"
#include "crash/preload/sampling/shared_store.hpp"
#include "crash/reporting/report_once.hpp"
#include "crash/signals.hpp"
#include "sampling/pace.hpp"
#include "sampling/recorder.hpp"

namespace unspool::preload {
namespace {

using sampling::Recorder;

/// A recorder and a stack for it, which a thread borrows for one sample. So there are only as many
/// as threads have been in the handler at once.
struct Desk {
  std::atomic<bool> is_taken;
  /// The stack ends here, and the recorder starts.
  Address middle;
  Recorder* recorder;
};

constinit Desk desks[512] = {};
constinit sampling::SampledProcess this_process;
constinit sampling::Pace pace;
std::atomic<int> pauses;
std::atomic<int> takers;

/// In nanoseconds; 0 in a sandbox that forbids asking.
uint64_t thread_time() {
  timespec time{};
  sys::direct_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

bool furnish(Desk& desk, crash::Placement placement) {
  if (desk.middle != 0) return true;
  const AddressRange pages =
      crash::map_own_pages(Recorder::stack_size + sizeof(Recorder), placement);
  if (!pages.empty()) desk.middle = pages.start + Recorder::stack_size;
  return !pages.empty();
}

bool record(const void* context, sampling::SampledThread& thread, uint64_t samples) {
  Desk* desk = std::ranges::find_if(desks, [](Desk& one) { return !one.is_taken.exchange(true); });
  if (desk == std::end(desks)) return false;
  const bool has_room = furnish(*desk, crash::Placement::far_from_stacks);
  if (has_room) {
    // The alternate stack may be the program's, with a handler of its own on it.
    arch::switch_stack(desk->middle, [&] {
      if (desk->recorder == nullptr)
        desk->recorder = new (to_pointer(desk->middle)) Recorder(shared_store, this_process);
      desk->recorder->record(context, thread, samples);
    });
  }
  desk->is_taken = false;
  return has_room;
}

}  // namespace

void prepare_samples() {
  this_process.id = crash::this_process_id();
  const uint64_t number = ++shared_store.tallies().processes;
  this_process.mark = mix(number);
  auto& ids = shared_store.header().process_ids;
  ids[number % std::size(ids)] = this_process.id;
  pauses = takers = 0;
  // A sandbox may forbid that later.
  furnish(desks[0], crash::Placement::anywhere);
}

void take_sample(const void* context, SampleAccount& account, uint64_t samples, uint64_t period) {
  const uint64_t ours = std::min(samples, account.own_time / period);
  account.own_time -= ours * period;
  samples -= ours;
  if (samples == 0) return;

  auto& tallies = shared_store.tallies();
  bool is_taken = false;
  ++takers;
  // A crash report must not be put at risk.
  if (pace.earn(samples * period) && pauses == 0 && !crash::is_reporting()) {
    const uint64_t start = thread_time();
    is_taken = record(context, account.thread, samples + account.owed);
    // With no clock, a timer that has overrun is all that could tell of a slow walk.
    const uint64_t cost = start != 0 ? std::max(thread_time(), start) - start : 0;
    if (start == 0) pace.spend((samples - 1) * period);
    pace.spend(cost);
    account.own_time += cost;
    tallies.own_time += cost;
  }
  --takers;
  if (is_taken) {
    ++tallies.stacks_taken;
    if (account.owed != 0) tallies.lost -= std::exchange(account.owed, 0);
  } else {
    tallies.lost += samples;
    account.owed += samples;
  }
}

void without_samples(FunctionRef<void()> work) {
  constexpr int most_waits = 1000;
  ++pauses;
  for (int waits = 0; takers > 0 && waits < most_waits; ++waits)
    crash::wait_while(takers, takers, 1);
  work();
  --pauses;
}

}  // namespace unspool::preload
