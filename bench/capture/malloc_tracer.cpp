// Preloaded into a single-threaded program: takes a trace at every malloc with the tracer named by
// BENCH_TRACER, and at exit prints the number of traces, their frames and the time they took.

#include <chrono>
#include <cstdint>

#include "tracers.hpp"

extern "C" void* __libc_malloc(size_t size);

namespace {

Tracer tracer = nullptr;
bool is_tracing = false;
uint64_t traces = 0;
uint64_t frames = 0;
std::chrono::nanoseconds spent{};

[[gnu::constructor]] void begin() {
  const char* name = std::getenv("BENCH_TRACER");
  tracer = load_tracer(name != nullptr ? name : "none");
}

[[gnu::destructor]] void finish() {
  std::fprintf(stderr, "%lu %lu %ld\n", traces, frames, spent.count());
}

}  // namespace

extern "C" void* malloc(size_t size) {
  if (tracer != nullptr && !is_tracing) {
    is_tracing = true;
    void* buffer[256];
    const auto start = std::chrono::steady_clock::now();
    frames += static_cast<uint64_t>(tracer(buffer, std::size(buffer)));
    spent += std::chrono::steady_clock::now() - start;
    ++traces;
    is_tracing = false;
  }
  return __libc_malloc(size);
}
