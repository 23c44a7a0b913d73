// recovers WAY STACK: leaves its SIGSEGV handler in that way, many times, and then exits from deep
// in the stack, where a stale record of a fault could be taken for a live one.
#include "subject.h"

#include <ucontext.h>
#include <cerrno>
#include <csetjmp>
#include <cstdint>
#include <thread>
#include <vector>

namespace {

const char* way;
sigjmp_buf recovery;
ucontext_t resumption;
int* volatile nowhere;

int load() { return *nowhere; }
int instead_of_load() { return 1; }
// Called through a pointer, so that the compiler must allow for an exception.
int (*volatile load_indirectly)() = load;

void handle(int number, siginfo_t* info, void* context) {
  CHECK(number == SIGSEGV && info->si_code == SEGV_MAPERR && info->si_addr == nullptr);
  CHECK(errno == EDOM);
  if (is(way, "jump")) siglongjmp(recovery, 1);
  if (is(way, "throw")) throw 1;
  if (is(way, "setcontext")) setcontext(&resumption);
  mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  registers.gregs[REG_RIP] = reinterpret_cast<intptr_t>(instead_of_load);
#else
  registers.pc = reinterpret_cast<uintptr_t>(instead_of_load);
#endif
}

int recover_once() {
  volatile bool has_tried = false;
  if (sigsetjmp(recovery, 1) != 0) return 1;
  getcontext(&resumption);
  if (has_tried) return 1;
  has_tried = true;
  try {
    errno = EDOM;
    return load_indirectly();
  } catch (int one) {
    return one;
  }
}

void recover_often(bool has_own_stack) {
  std::vector<char> room(256 * kib);
  stack_t stack = {room.data(), has_own_stack ? 0 : SS_DISABLE, room.size()};
  if (has_own_stack) CHECK(sigaltstack(&stack, nullptr) == 0);
  int count = 0;
  for (int round = 0; round < 1000; ++round) count += recover_once();
  printf("recovered %d\n", count);
  stack.ss_flags = SS_DISABLE;
  if (has_own_stack) CHECK(sigaltstack(&stack, nullptr) == 0);
}

FRAME void exit_far_below() {
  volatile char frame[64 * kib];
  frame[0] = 0;
  exit(frame[0]);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 3);
  way = argv[1];
  struct sigaction action = {};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | (is(argv[2], "plain") ? 0 : SA_ONSTACK);
  // A throw does not restore the mask.
  if (is(way, "throw")) action.sa_flags |= SA_NODEFER;
  CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
  recover_often(is(argv[2], "own"));
  std::thread(recover_often, is(argv[2], "own")).join();
  exit_far_below();
}
