// Preloaded into a program, this samples it at 10 kHz until it has enough, and then ends it.

#include "samples.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ctime>
#include <thread>

#include "arch/host.hpp"

namespace {

constexpr size_t sample_count = 10'000;
constexpr size_t max_stack_size = size_t{256} << 10;

Sample samples[sample_count];
size_t taken = 0;
/// Samples lie one after another, as in perf's file.
char* free_room = nullptr;
uintptr_t stack_end = 0;
int done[2];

void take_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  using unspool::arch::host;
  const auto saved = [&](size_t slot) {
    return unspool::load<uint64_t>(static_cast<char*>(context) + host.context_offsets[slot]);
  };
  Sample& sample = samples[taken];
  sample.registers = {saved(host.pc), saved(host.sp), saved(host.fp), saved(host.return_address),
                      (uint64_t{1} << host.pc) - 1};
  for (size_t slot = 0; slot < host.pc; ++slot) sample.registers.others[slot] = saved(slot);
  const size_t size = stack_end - sample.registers.sp;
  auto* addresses = reinterpret_cast<uintptr_t*>(free_room);
  const size_t depth = unspool_capture_context(context, addresses, max_depth, nullptr);
  if (size > max_stack_size) return;
  sample.captured = {addresses, depth};
  free_room += sample.captured.size_bytes();
  sample.stack = {
      static_cast<char*>(std::memcpy(free_room, unspool::to_pointer(sample.registers.sp), size)),
      size};
  free_room += size;
  if (++taken < sample_count) return;
  // The program may hold malloc's lock, so another thread has the contest, in its own arena.
  if (write(done[1], "", 1) == 1) pause();
}

[[gnu::constructor]] void start(int /*count*/, char** arguments) {
  stack_end = unspool::to_address(arguments);
  free_room = static_cast<char*>(
      mmap(nullptr, sample_count * (max_stack_size + max_depth * sizeof(uintptr_t)),
           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (free_room == MAP_FAILED || pipe(done) != 0) _exit(1);
  sigset_t profiling;
  sigemptyset(&profiling);
  sigaddset(&profiling, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &profiling, nullptr);
  std::thread([] {
    char byte = 0;
    const bool is_right = read(done[0], &byte, 1) == 1 && run_contest(samples);
    std::fflush(stdout);
    _exit(is_right ? 0 : 1);
  }).detach();
  pthread_sigmask(SIG_UNBLOCK, &profiling, nullptr);

  struct sigaction action{};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGPROF;
  timer_t timer{};
  // It starts once the program has, since the loader's first frame has no unwind information.
  const itimerspec beat{.it_interval = {0, 100'000}, .it_value = {0, 50'000'000}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
      timer_settime(timer, 0, &beat, nullptr) != 0)
    _exit(1);
}

[[gnu::destructor]] void refuse_early_end() {
  std::fprintf(stderr, "the program ended after %zu samples\n", taken);
  _exit(1);
}

}  // namespace
