// symbolize_bench unspool|libbacktrace: names a trace through this program, libstdc++ and libc.
// Prints the microseconds for the first time, and the nanoseconds per address after that.

#include <execinfo.h>
#include <unspool/symbolizer.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include BACKTRACE_HEADER

namespace {

size_t lines_found = 0;

void name_with_unspool(uintptr_t address) {
  const auto count = [](const unspool_frame* frame, void*) {
    lines_found += frame->line != 0 ? 1 : 0;
    return 0;
  };
  unspool_symbolize(address, UNSPOOL_RETURN_ADDRESS, count, nullptr);
}

/// It does not demangle, and is not made to here.
void name_with_libbacktrace(uintptr_t address) {
  const auto ignore = [](void*, const char*, int) {};
  const auto count = [](void*, uintptr_t, const char*, int line, const char*) {
    lines_found += line != 0 ? 1 : 0;
    return 0;
  };
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  backtrace_pcinfo(state, address - 1, count, ignore, nullptr);
}

std::vector<void*> trace(64);

int capture(const void*, const void*) {
  trace.resize(static_cast<size_t>(backtrace(trace.data(), static_cast<int>(trace.size()))));
  return 0;
}

template <int depth>
[[gnu::noinline]] void descend() {
  int pair[2] = {};
  if constexpr (depth == 0) {
    std::qsort(pair, 2, sizeof(int), capture);
  } else {
    descend<depth - 1>();
  }
  asm volatile("");  // Not a tail call.
}

double nanoseconds_for(int rounds, void (*name)(uintptr_t)) {
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < rounds; ++round) {
    for (void* address : trace) name(reinterpret_cast<uintptr_t>(address));
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const auto name =
      std::string_view(arguments[1]) == "unspool" ? name_with_unspool : name_with_libbacktrace;
  std::thread(descend<16>).join();
  const double first = nanoseconds_for(1, name);
  const size_t lines = lines_found;
  constexpr int rounds = 5000;
  const double warm = nanoseconds_for(rounds, name) / rounds / static_cast<double>(trace.size());
  std::printf("%.0f %.1f %zu\n", first / 1000, warm, lines);
}
