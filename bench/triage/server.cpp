// server THREADS BUG DEPTH [LIBRARY...]: loads the libraries, starts the threads, and crashes by
// one of five bugs at that depth of recursion.

#include <dlfcn.h>
#include <unistd.h>

#include <cassert>
#include <future>
#include <latch>
#include <string>
#include <vector>

namespace server {

int* volatile nowhere;
volatile int work;

[[gnu::noinline]] void endless(int level) {
  if (level >= 0) endless(level + 1);
  work = level;
}

[[gnu::noinline]] void serve(int bug) noexcept {
  if (bug == 0) *nowhere = 1;
  assert(bug != 1);
  if (bug == 2) work = std::vector<int>().at(1);
  if (bug == 3) work = bug / work;
  endless(0);
}

[[gnu::noinline]] void route(int bug, int depth) {
  depth == 0 ? serve(bug) : route(bug, depth - 1);
  work = depth;
}

}  // namespace server

int main(int argc, char** argv) {
  for (int index = 4; index < argc; ++index) {
    if (dlopen(argv[index], RTLD_NOW) == nullptr) return 1;
  }
  const int count = std::stoi(argv[1]);
  std::latch started(count);
  std::vector<std::future<void>> workers;
  for (int index = 1; index < count; ++index) {
    workers.push_back(std::async(std::launch::async, [&] {
      started.count_down();
      pause();
    }));
  }
  started.arrive_and_wait();
  server::route(std::stoi(argv[2]), std::stoi(argv[3]));
}
