#include "crash/preload/sampling/samples.hpp"

#include "arch/private_stack.hpp"
#include "base/hash.hpp"
#include "crash/own_pages.hpp"
#include "crash/preload/sampling/shared_store.hpp"
#include "crash/reporting/report_once.hpp"
#include "crash/signals.hpp"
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
std::atomic<int> pauses;
std::atomic<int> takers;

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
  this_process.mark = mix(++shared_store.tallies().processes);
  pauses = takers = 0;
  // A sandbox may forbid that later.
  furnish(desks[0], crash::Placement::anywhere);
}

void take_sample(const void* context, sampling::SampledThread* thread, uint64_t samples) {
  ++shared_store.tallies().signals;
  ++takers;
  // A crash report must not be put at risk.
  if (thread == nullptr || pauses != 0 || crash::is_reporting() ||
      !record(context, *thread, samples)) {
    shared_store.tallies().lost += samples;
  }
  --takers;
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
