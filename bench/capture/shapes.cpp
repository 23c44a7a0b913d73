// shapes [NAME]: lists the stack shapes, or prints a tab-separated row for one: nanoseconds per
// frame for unspool, libunwind, glibc and a frame-pointer walk, less the cost of making the calls.

#include <algorithm>
#include <array>
#include <barrier>
#include <cstdint>
#include <string>
#include <thread>

#include "workload.hpp"

namespace {

/// take_trace, the timing function and main, and three frames of the C library.
constexpr size_t other_frames = 6;

thread_local const void* outermost_frame = nullptr;

[[gnu::noinline]] int walk_frame_pointers(void** buffer, int size) {
  int count = 0;
  for (auto* frame = static_cast<void**>(__builtin_frame_address(0));
       count < size && frame < outermost_frame; frame = static_cast<void**>(frame[0])) {
    buffer[count++] = frame[1];
  }
  return count;
}

[[gnu::noinline]] void take_trace_with_frame_pointer(const Link* /*rest*/) {
  asm volatile("" : : "r"(__builtin_frame_address(0)));
  last_count = current_tracer(last_trace, max_frames);
}

/// Nanoseconds per stack.
[[gnu::noinline]] double time_once(const Workload& workload, Tracer tracer) {
  current_tracer = tracer;
  outermost_frame = __builtin_frame_address(0);
  const double start = now_ns();
  workload.run();
  return (now_ns() - start) / static_cast<double>(workload.stacks());
}

/// The median of several rounds, in which the tracers take turns. Each must find the same frames.
[[gnu::always_inline]] inline std::vector<double> per_frame(const Workload& workload,
                                                            const std::vector<Tracer>& tracers,
                                                            int rounds,
                                                            std::barrier<>* together = nullptr) {
  std::vector<std::vector<double>> times(tracers.size());
  std::vector<void*> expected;
  for (int round = 0; round < rounds; ++round) {
    const double calls = time_once(workload, trace_nothing);
    for (size_t index = 0; index < tracers.size(); ++index) {
      if (together != nullptr) together->arrive_and_wait();
      times[index].push_back(time_once(workload, tracers[index]) - calls);
      if (index == 0) expected.assign(last_trace, last_trace + last_count);
      if (!std::equal(expected.begin(), expected.end(), last_trace, last_trace + last_count)) {
        std::fprintf(stderr, "the tracers disagree\n");
        std::exit(1);
      }
    }
  }
  std::vector<double> medians(tracers.size());
  for (size_t index = 0; index < tracers.size(); ++index) {
    medians[index] = median(times[index]) / static_cast<double>(expected.size());
  }
  return medians;
}

struct Shape {
  const char* name;
  const LinkSet* set;
  size_t frames;
  /// Innermost frames that differ from one stack to the next.
  size_t changing;
  size_t stacks = 4096;
  bool all_peers = false;
  bool two_threads = false;
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Tracer> tracers{load_tracer("unspool"), load_tracer("libunwind")};
  const auto* plugin = static_cast<const LinkSet*>(load_symbol(BENCH_PLUGIN, "plain_links"));
  constexpr size_t all = SIZE_MAX;
  const Shape shapes[] = {
      {"same", &plain_links, 38, 0, 4096, true},
      {"leaf", &plain_links, 38, 4, 4096, true},
      {"varied", &plain_links, 38, all, 4096, true},
      {"depth 8, same", &plain_links, 8, 0},
      {"depth 8, varied", &plain_links, 8, all},
      {"depth 1,000, leaf", &plain_links, 1000, 4, 256},
      {"depth 1,000, varied", &plain_links, 1000, all, 256},
      {"300,000 call sites, varied", &many_links, 38, all, 32768},
      {"with frame pointers, leaf", &frame_pointer_links, 38, 4},
      {"in a plugin, leaf", plugin, 38, 4},
      {"in a plugin, varied", plugin, 38, all},
      {"two threads, leaf", &plain_links, 38, 4, 4096, false, true},
      {"two threads, varied", &plain_links, 38, all, 4096, false, true},
  };
  for (const Shape& shape : shapes) {
    if (argc == 1) std::puts(shape.name);
    if (argc == 1 || shape.name != std::string(argv[1])) continue;
    const size_t depth = shape.frames - other_frames;
    const size_t changing = std::min(depth, shape.changing);
    const int rounds = shape.stacks > 4096 ? 5 : 100;
    const Workload workload(*shape.set, depth, changing, shape.stacks, {take_trace});

    std::barrier together(shape.two_threads ? 2 : 1);
    std::jthread other;
    if (shape.two_threads)
      other = std::jthread([&] { per_frame(workload, tracers, rounds, &together); });
    std::vector<double> times = per_frame(workload, tracers, rounds, &together);
    if (shape.all_peers) {
      times.push_back(per_frame(workload, {load_tracer("glibc")}, 3)[0]);
      const Workload built_for_it(frame_pointer_links, depth, changing, shape.stacks,
                                  {take_trace_with_frame_pointer});
      times.push_back(per_frame(built_for_it, {walk_frame_pointers}, rounds)[0]);
    }
    std::printf("%s\tns per frame", shape.name);
    for (const double time : times) std::printf("\t%.2f", time);
    std::printf("\n");
  }
}
