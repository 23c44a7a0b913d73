#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <unspool/unwinder.hpp>

// A sample as perf would give it: registers, and the top of the stack.
static unspool_registers registers;
static char stack[16384];
static size_t stack_size;

static void take_sample(int, siginfo_t*, void* context) {
  const mcontext_t& saved = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  registers.pc = saved.gregs[REG_RIP];
  registers.sp = saved.gregs[REG_RSP];
  registers.fp = saved.gregs[REG_RBP];
#else
  registers.pc = saved.pc;
  registers.sp = saved.sp;
  registers.fp = saved.regs[29];
  registers.lr = saved.regs[30];
#endif
  // The environment lies just above the first thread's frames.
  stack_size = std::min(sizeof stack, reinterpret_cast<uintptr_t>(environ) - registers.sp);
  std::memcpy(stack, reinterpret_cast<void*>(registers.sp), stack_size);
}

int main() {
  struct sigaction action{};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGPROF, &action, nullptr);
  raise(SIGPROF);

  unspool::unwinder unwinder;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t rights = line.find(" r-xp "), path = line.find('/');
    if (rights == line.npos || path == line.npos) continue;
    unspool_module module{};
    module.path = &line[path];
    module.code_address = std::stoull(line, nullptr, 16);
    module.code_offset = std::stoull(line.substr(rights + 6), nullptr, 16);
    unwinder.add_module(module);
  }

  for (const unspool::frame& frame :
       unwinder.frames(unwinder.unwind(registers, stack, stack_size))) {
    std::cout << frame.function() << " at " << frame.file() << ':' << frame.line() << '\n';
  }
}
