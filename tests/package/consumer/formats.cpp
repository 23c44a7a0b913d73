// Prints a trace through each formatting library that the build has, and uses the rest of the C++
// headers as a C++17 program would.
#include <iostream>
#include <set>
#include <unordered_set>
#include <unspool/stacktrace.hpp>
#include <unspool/unwinder.hpp>

#ifdef WITH_SPDLOG
// Ours comes first, so that it has to find spdlog's fmt.
#include <unspool/fmt.hpp>
// A trace is also a range, which must not make its formatter ambiguous.
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>
#endif

namespace shop {

[[gnu::noinline]] bool describe() {
  const unspool::stacktrace trace = unspool::stacktrace::current();
  const unspool::frame call = trace.frames().front();
#ifdef WITH_SPDLOG
  std::cout << fmt::format("fmt: {}entry: {}\ncut: {:>16.14}\n", trace, trace[0], call)
            << std::flush;
  spdlog::info("spdlog: {}", trace);
#endif
#ifdef __cpp_lib_format
  std::cout << std::format("std::format: {}entry: {}\ncut: {:>16.14}\n", trace, trace[0], call);
#endif

  const unspool::stacktrace shorter = unspool::stacktrace::current(1);
  return shorter < trace && trace > shorter && shorter <= trace && trace >= shorter &&
         trace != shorter && trace[0] != trace[1] && trace[1] == shorter[0] &&
         (trace[0] < trace[1]) == (trace[1] >= trace[0]) && call == trace.frames().front() &&
         call != shorter.frames().front() &&
         std::set<unspool::stacktrace>{trace, shorter, trace}.size() == 2 &&
         std::unordered_set<unspool::stacktrace>{trace, shorter, trace}.size() == 2;
}

}  // namespace shop

int main() { return shop::describe() ? 0 : 1; }
