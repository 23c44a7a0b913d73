// Preloaded into a single-threaded program: takes a trace at every malloc with the tracer named by
// BENCH_TRACER, and at exit prints the number of traces, their frames and the processor time.

#include <cstdint>
#include <ctime>

#include "tracers.hpp"

extern "C" void* __libc_malloc(size_t size);

namespace {

Tracer tracer = nullptr;
bool is_tracing = false;
uint64_t traces = 0;
uint64_t frames = 0;

[[gnu::constructor]] void start() {
  const char* name = std::getenv("BENCH_TRACER");
  tracer = load_tracer(name != nullptr ? name : "none");
}

[[gnu::destructor]] void finish() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  std::fprintf(stderr, "%lu %lu %ld\n", traces, frames, used.tv_sec * 1'000'000'000 + used.tv_nsec);
}

}  // namespace

extern "C" void* malloc(size_t size) {
  if (tracer != nullptr && !is_tracing) {
    is_tracing = true;
    void* buffer[256];
    frames += static_cast<uint64_t>(tracer(buffer, std::size(buffer)));
    ++traces;
    is_tracing = false;
  }
  return __libc_malloc(size);
}
