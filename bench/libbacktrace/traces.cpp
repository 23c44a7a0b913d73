// Times libbacktrace's functions on a stack of 30 C++ functions and the C library's start.
// Prints "what<TAB>microseconds<TAB>callbacks with a name". With an argument, the traces end before
// they reach the C library.

#include <unspool/compat/backtrace.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

constexpr int depth = 30;
backtrace_state* state;
int frame_limit;
int frames_left;
int named;

void on_error(void* /*data*/, const char* message, int /*number*/) {
  std::fprintf(stderr, "%s\n", message);
}

int on_call(void* /*data*/, uintptr_t /*pc*/, const char* file, int /*line*/,
            const char* function) {
  named += file != nullptr && function != nullptr ? 1 : 0;
  return --frames_left == 0 ? 1 : 0;
}

int on_frame(void* /*data*/, uintptr_t /*pc*/) { return --frames_left == 0 ? 1 : 0; }

/// The best of `batches`, each of which makes `calls` calls.
template <class Work>
[[gnu::always_inline]] inline void report(const char* what, int batches, int calls, Work work) {
  std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
  for (int batch = 0; batch < batches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      frames_left = frame_limit;
      named = 0;
      work();
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%s\t%.3f\t%d\n", what, best.count() / calls, named);
}

}  // namespace

namespace shop {

using Stock = std::map<std::string, std::vector<int>>;

template <int level>
[[gnu::noinline]] size_t serve(Stock& stock) {
  stock[std::to_string(level)].push_back(level);
  if constexpr (level > 1) {
    return serve<level - 1>(stock) + stock.size();
  } else {
    report("first backtrace_full", 1, 1, []() __attribute__((always_inline)) {
      state = backtrace_create_state(nullptr, 1, on_error, nullptr);
      backtrace_full(state, 0, on_call, on_error, nullptr);
    });
    report("warm backtrace_full", 20, 500, []() __attribute__((always_inline)) {
      backtrace_full(state, 0, on_call, on_error, nullptr);
    });
    report("warm backtrace_simple", 20, 500, []() __attribute__((always_inline)) {
      backtrace_simple(state, 0, on_frame, on_error, nullptr);
    });
    return 0;
  }
}

}  // namespace shop

int main(int argc, char** /*argv*/) {
  frame_limit = argc > 1 ? depth : -1;
  shop::Stock stock;
  return shop::serve<depth>(stock) == 0 ? 1 : 0;
}
