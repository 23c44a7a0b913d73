// Stacks that belong to threads.

#include "alternate_stack.hpp"
#include "place.hpp"
#include "worker.hpp"

namespace {

/// More than the engine has memos for.
constexpr size_t crowd_size = 1200;

void from_alternate_stack() {
  install_alternate_stack();
  measure_on_this_stack(same_stack(even_links, {trace_in_handler}));
}

void in_new_threads() {
  const Workload workload = same_stack();
  hold_contest(1, [&](size_t) { std::thread(descend, workload.stack(0)).join(); });
}

/// Threads that have traced often enough to hold whatever a tracer keeps for a thread.
std::vector<Worker> gather_crowd(const Workload& workload) {
  std::vector<Worker> crowd(crowd_size);
  for (Worker& worker : crowd) {
    worker.run([&] {
      for (int trace = 0; trace < 8; ++trace) descend(workload.stack(0));
    });
  }
  return crowd;
}

void crowd_in_turn() {
  const Workload workload = same_stack();
  std::vector<Worker> crowd = gather_crowd(workload);
  hold_contest(crowd.size(),
               [&](size_t index) { crowd[index].run([&] { descend(workload.stack(0)); }); });
}

void last_of_crowd() {
  const Workload workload = same_stack();
  gather_crowd(workload).back().run([&] { measure_on_this_stack(workload); });
}

}  // namespace

std::vector<Place> thread_places() {
  return {
      {"the thread's own stack", [] { measure_on_this_stack(same_stack()); }},
      {"the thread's own stack, varied", [] { measure_on_this_stack(varied_stacks()); }},
      {"a new thread's first trace", in_new_threads},
      {"1,200 threads in turn", crowd_in_turn},
      {"the last of 1,200 threads", last_of_crowd},
      {"an alternate stack, over a thread", from_alternate_stack},
  };
}
