// Prints the nanoseconds that one of these takes: costs threads LIVE | fault | signal | spawn
// Or the mappings that so many live threads add: costs mappings LIVE

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "costs: cannot %s\n", what);
  std::exit(1);
}

/// The median round, since the best one depends on where the scheduler happened to put a thread.
template <class Work>
double time_of(int repeats, const Work& work) {
  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < repeats; ++count) work();
    time =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / repeats;
}

void* wait_at(void* barrier) {
  if (barrier != nullptr) pthread_barrier_wait(static_cast<pthread_barrier_t*>(barrier));
  return nullptr;
}

void* wait_twice_at(void* barrier) {
  wait_at(barrier);
  return wait_at(barrier);
}

std::vector<pthread_t> start_threads(int count, void* (*work)(void*), void* argument) {
  std::vector<pthread_t> threads(count);
  for (pthread_t& thread : threads) {
    require(pthread_create(&thread, nullptr, work, argument) == 0, "start a thread");
  }
  return threads;
}

void join(const std::vector<pthread_t>& threads) {
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

double thread_time(int live) {
  pthread_barrier_t all_started;
  pthread_barrier_init(&all_started, nullptr, live);
  void* barrier = live > 1 ? &all_started : nullptr;
  const auto batch = [&] { join(start_threads(live, wait_at, barrier)); };
  return time_of(std::max(1, 200 / live), batch) / live;
}

double mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

double added_mappings(int live) {
  const double before = mapping_count();
  pthread_barrier_t stage;
  pthread_barrier_init(&stage, nullptr, live + 1);
  const std::vector<pthread_t> threads = start_threads(live, wait_twice_at, &stage);
  wait_at(&stage);
  const double during = mapping_count();
  wait_at(&stage);
  join(threads);
  return during - before;
}

void set_handler(int number, void (*handler)(int), int flags) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  require(sigaction(number, &action, nullptr) == 0, "set a handler");
}

sigjmp_buf recovery;
int* volatile nowhere;

double fault_time() {
  set_handler(SIGSEGV, [](int) { siglongjmp(recovery, 1); }, SA_NODEFER);
  return time_of(1000, [] {
    if (sigsetjmp(recovery, 0) == 0) *nowhere = 1;
  });
}

double signal_time() {
  set_handler(SIGUSR1, [](int) {}, SA_ONSTACK);
  return time_of(1000, [] { std::raise(SIGUSR1); });
}

void run_true() {
  char path[] = "/bin/true";
  char* arguments[] = {path, nullptr};
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, path, nullptr, nullptr, arguments, environ) == 0) {
    waitpid(child, &status, 0);
  }
  require(status == 0, "run /bin/true");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  const int live = argc > 2 ? std::stoi(argv[2]) : 1;
  double result = -1;
  if (what == "threads") result = thread_time(live);
  if (what == "mappings") result = added_mappings(live);
  if (what == "fault") result = fault_time();
  if (what == "signal") result = signal_time();
  if (what == "spawn") result = time_of(10, run_true);
  if (result < 0) return 2;
  std::printf("%.0f\n", result);
}
