// Prints the nanoseconds that a throw and its catch take: throw FRAMES_CROSSED FRAMES_IN_ALL

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>

#ifdef TRACED
#include <unspool/exceptions.h>
#endif

namespace {

volatile int sink;

template <class Work>
[[gnu::noinline]] void below(int frames, const Work& work) {
  if (frames > 1) {
    below(frames - 1, work);
  } else {
    work();
  }
  sink = frames;
}

void throw_error() {
  if (sink >= 0) throw std::runtime_error("no hats");
}

double best_time(int crossed) {
  constexpr int throws = 50;
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int round = 0; round < 100; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < throws; ++count) {
      try {
        below(crossed, throw_error);
      } catch (const std::exception&) {
        sink = 0;
      }
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / throws;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
#ifdef TRACED
  try {
    throw_error();
  } catch (const std::exception&) {
    uintptr_t site = 0;
    if (unspool_capture_current_exception(&site, 1) == 0) return 1;
  }
#endif
  const int crossed = std::stoi(argv[1]);
  below(std::stoi(argv[2]) - crossed, [&] { std::printf("%.0f\n", best_time(crossed)); });
}
