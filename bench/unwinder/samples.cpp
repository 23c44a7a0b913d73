// Preloaded into a program, this samples it at 10 kHz until it has enough, and then ends it.

#include "samples.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ctime>
#include <thread>

namespace {

constexpr size_t sample_count = 10'000;
constexpr size_t max_stack_size = size_t{256} << 10;

Sample samples[sample_count];
size_t taken = 0;
/// Samples lie one after another, as in perf's file.
char* free_room = nullptr;
uintptr_t stack_end = 0;
int done[2];

unspool_registers registers_in(const mcontext_t& saved) {
#ifdef __x86_64__
  const auto value = [&](int name) { return static_cast<uint64_t>(saved.gregs[name]); };
  unspool_registers registers{value(REG_RIP), value(REG_RSP), value(REG_RBP), 0, 0xffff};
  uint64_t* next = registers.others;
  for (const int name : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP})
    *next++ = value(name);
  for (int name = REG_R8; name <= REG_R15; ++name) *next++ = value(name);
#else
  unspool_registers registers{saved.pc, saved.sp, saved.regs[29], saved.regs[30], 0xffffffff};
  std::memcpy(registers.others, saved.regs, sizeof saved.regs);
  registers.others[31] = saved.sp;
#endif
  return registers;
}

void take_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  Sample& sample = samples[taken];
  sample.registers = registers_in(static_cast<ucontext_t*>(context)->uc_mcontext);
  const size_t size = stack_end - sample.registers.sp;
  auto* addresses = reinterpret_cast<uintptr_t*>(free_room);
  const size_t depth = unspool_capture_context(context, addresses, max_depth, nullptr);
  if (size > max_stack_size) return;
  sample.captured = {addresses, depth};
  free_room += sample.captured.size_bytes();
  sample.stack = {static_cast<char*>(
                      std::memcpy(free_room, reinterpret_cast<void*>(sample.registers.sp), size)),
                  size};
  free_room += size;
  if (++taken < sample_count) return;
  // The program may hold malloc's lock, so another thread has the contest, in its own arena.
  if (write(done[1], "", 1) == 1) pause();
}

[[gnu::constructor]] void start(int /*count*/, char** arguments) {
  stack_end = reinterpret_cast<uintptr_t>(arguments);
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
