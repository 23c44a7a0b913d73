#include "tools/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace unspool::tools {

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores))
                                                         : 1;
}

void in_parallel(size_t count, FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next{0};
  const auto take_work = [&] {
    for (size_t number = next++; number < count; number = next++) work(number);
  };
  // Where no thread can be started, the share is deferred and finds nothing left to do.
  const size_t thread_count = std::min(count, usable_cores());
  std::vector<std::future<void>> helpers;
  for (size_t started = 1; started < thread_count; ++started) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_work));
  }
  take_work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace unspool::tools
