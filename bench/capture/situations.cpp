// situations first-call|signal|process-memory|thread-memory TRACER: prints one figure that needs a
// fresh process.

#include <algorithm>
#include <csignal>
#include <ctime>
#include <fstream>
#include <latch>
#include <numeric>
#include <string>
#include <thread>
#include <utility>

#include "workload.hpp"

namespace {

constexpr size_t depth = 32;
double measured = 0;

void time_first_trace(const Link* /*rest*/) {
  const double start = now_ns();
  last_count = current_tracer(last_trace, max_frames);
  measured = now_ns() - start;
}

/// Microseconds.
double first_call() {
  now_ns();
  last_trace[0] = nullptr;
  Workload(plain_links, depth, 0, 1, {time_first_trace}).run();
  return measured / 1000;
}

constexpr size_t sample_count = 8000;
double samples[sample_count];
volatile size_t samples_taken = 0;

void take_sample(int /*signal*/) {
  const double start = now_ns();
  const int count = current_tracer(last_trace, max_frames);
  const double middle = now_ns();
  const double clock_cost = now_ns() - middle;
  // A trace that broke off is no faster way to the same answer.
  if (count > 5 && samples_taken < sample_count) {
    samples[samples_taken] = middle - start - clock_cost;
    samples_taken = samples_taken + 1;
  }
}

void spin(const Link* /*rest*/) {
  for (int turn = 0; turn < 2000; ++turn) asm volatile("");
}

/// Mean nanoseconds per trace at 10 kHz, once warm and without the slowest hundredth.
double from_signal() {
  const Workload workload(plain_links, depth, 4, 4096, {spin});
  std::signal(SIGPROF, take_sample);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGPROF;
  timer_t timer{};
  const itimerspec interval{{0, 100'000}, {0, 100'000}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) std::exit(1);
  timer_settime(timer, 0, &interval, nullptr);
  while (samples_taken < sample_count) workload.run();
  timer_delete(timer);

  double* const warm = samples + sample_count / 2;
  std::sort(warm, std::end(samples));
  const size_t kept = sample_count / 2 * 99 / 100;
  return std::accumulate(warm, warm + kept, 0.0) / kept;
}

double anonymous_kib() {
  std::ifstream file("/proc/self/smaps_rollup");
  std::string word;
  while (file >> word && word != "Anonymous:") {
  }
  double kib = 0;
  file >> kib;
  return kib;
}

/// KiB that tracing adds for 1,024 call sites on one thread.
double process_memory() {
  const Workload workload(plain_links, depth, depth, 4096, {take_trace});
  const Tracer tracer = std::exchange(current_tracer, trace_nothing);
  workload.run();
  anonymous_kib();
  const double before = anonymous_kib();
  current_tracer = tracer;
  workload.run();
  return anonymous_kib() - before;
}

/// KiB that tracing adds for each further thread.
double thread_memory() {
  constexpr int count = 64;
  const Workload workload(plain_links, depth, 4, 4096, {take_trace});
  workload.run();
  std::latch untraced(count), go(1), traced(count), done(1);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, tracer = current_tracer] {
      workload.run();
      untraced.count_down();
      go.wait();
      current_tracer = tracer;
      workload.run();
      traced.count_down();
      done.wait();
    });
  }
  untraced.wait();
  const double before = anonymous_kib();
  go.count_down();
  traced.wait();
  const double after = anonymous_kib();
  done.count_down();
  return (after - before) / count;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  current_tracer = load_tracer(argv[2]);
  const std::string_view what = argv[1];
  std::printf("%.1f\n", what == "first-call"       ? first_call()
                        : what == "signal"         ? from_signal()
                        : what == "process-memory" ? process_memory()
                                                   : thread_memory());
}
