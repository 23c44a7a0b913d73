// The process that the benchmark inspects: threads with stacks that all differ, and a heap.
// Usage: target THREADS HEAP_MIB wait|crash|overflow|watch
// In the last mode its first thread spins, and prints the milliseconds of each pause it suffers.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace {

std::atomic<int> arrived;
volatile int sink;

template <int depth>
[[gnu::noinline]] void descend(int path) {
  if constexpr (depth == 0) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    ++arrived;
    std::condition_variable().wait(lock, [] { return sink < 0; });
  } else if (path % 2 == 0) {
    descend<depth - 1>(path / 2);
    sink = 1;
  } else {
    descend<depth - 1>(path / 2);
    arrived.fetch_add(0);
  }
}

[[gnu::noinline]] void overflow(int depth) {
  if (sink >= 0) overflow(depth + 1);
  sink = depth;
}

long times_stopped() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

/// Losing the processor to another program is no voluntary switch, and does not count. target.py
/// calls this too.
extern "C" void watch_for_pauses() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point earlier = Clock::now();
  for (long stops = times_stopped();;) {
    const Clock::time_point before = Clock::now();
    if (times_stopped() == stops) {
      earlier = before;
      continue;
    }
    const std::chrono::duration<double, std::milli> pause = Clock::now() - earlier;
    dprintf(STDOUT_FILENO, "%.3f\n", pause.count());
    earlier = Clock::now();
    stops = times_stopped();
  }
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const int others = std::atoi(argv[1]) - 1;
  std::vector<uint64_t> heap(std::strtoull(argv[2], nullptr, 10) << 17);
  for (size_t index = 0; index < heap.size(); ++index) heap[index] = index / 64;
  for (int index = 0; index < others; ++index) std::thread(descend<10>, index).detach();
  while (arrived < others) usleep(1000);
  dprintf(STDOUT_FILENO, "ready\n");

  const std::string_view mode = argv[3];
  if (mode == "crash") std::abort();
  if (mode == "overflow") overflow(0);
  if (mode == "watch") watch_for_pauses();
  pause();
  return heap.empty() ? 0 : static_cast<int>(heap.back());
}
