// Crashes in the way that its argument names. With LINKED it installs the handler itself.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>
#undef NDEBUG
#include <cassert>

#ifdef LINKED
#include <unspool/crash.hpp>
#endif

#define FRAME __attribute__((noinline, no_icf))

static int* volatile null_pointer;
static volatile int sink;
static volatile bool always = true;
static std::atomic<int> ready;

static inline __attribute__((always_inline)) void poke(int* place) {
  *place = 1;  // the faulting store
}

namespace shop {
FRAME void add(const std::string& item, const std::map<int, std::vector<int>>& stock) {
  poke(null_pointer);
  sink = static_cast<int>(item.size() + stock.size());
}
}  // namespace shop

FRAME void write_null() { shop::add("hat", {}); }

/// Read as x86-64 code, this would leave its caller's frame and return from there.
alignas(4) char not_code[] = "\xc9\xc3";

FRAME void call_data() {
  auto* volatile function = reinterpret_cast<void (*)(void*)>(not_code);
  function(__builtin_frame_address(0));
  sink = 0;
}

FRAME void call(void (*function)()) {
  function();
  sink = 1;
}

FRAME void descend() {
  if (always) descend();
  sink = 2;
}

FRAME void pong();
FRAME void ping() {
  if (always) pong();
  sink = 3;
}
FRAME void pong() {
  if (always) ping();
  sink = 4;
}

FRAME void huge_frames() {
  volatile char buffer[300000];
  buffer[1000] = 1;
  if (always) huge_frames();
  sink = buffer[1000];
}

FRAME void begin_recursion(void (*function)()) {
  function();
  sink = 5;
}

FRAME void idle() {
  ++ready;
  // Anything that woke this thread for long would change the exit status.
  pause();
  _exit(0);
}

FRAME void spin() {
  ++ready;
  while (always) continue;
}

static std::thread start(const char* name, void (*function)()) {
  return std::thread([=] {
    pthread_setname_np(pthread_self(), name);
#ifdef LINKED
    unspool::prepare_thread();
#endif
    call(function);
  });
}

static void start_many(int count, const char* name, void (*function)()) {
  const int target = ready + count;
  for (int index = 0; index < count; ++index) start(name, function).detach();
  while (ready < target) sched_yield();
}

FRAME void free_twice() {
  // Too large for the thread's cache, so the second free finds the fault with the heap locked.
  void* volatile block = malloc(5000);
  void* volatile neighbour = malloc(5000);
  free(block);
  free(block);
  free(neighbour);
}

FRAME void crash_together() {
  ++ready;
  while (ready < 2) sched_yield();
  write_null();
  sink = 6;
}

static void block_in_kernel(unsigned long signals) {
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, nullptr, sizeof signals);
}

/// Cannot be stopped on its way to the fault.
FRAME void crash_regardless() {
  block_in_kernel(1UL << 32);
  crash_together();
}

FRAME void churn() {
  ++ready;
  for (;;) std::thread([] { free(strdup("busy")); }).join();
}

static sigset_t block_all() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  return all;
}

FRAME void block_everything() {
  const sigset_t all = block_all();
  ++ready;
  int signal = 0;
  while (sigwait(&all, &signal) != 0) continue;
  _exit(0);
}

struct Tag {
  virtual ~Tag() = default;
  long tag = 0;
};
struct OutOfStock : Tag, virtual std::exception {
  const char* what() const noexcept override { return "no hats\x1b[2J"; }
};
struct FaultingWhat : std::exception {
  const char* what() const noexcept override { return *null_pointer != 0 ? "a" : "b"; }
};
struct HangingWhat : std::exception {
  const char* what() const noexcept override {
    for (;;) pause();
  }
};

template <class Exception>
FRAME void throw_quietly() {
  std::set_terminate([] { abort(); });
  throw Exception();
}

FRAME void out_of_range() { sink = std::vector<int>(1).at(sink + 7); }
FRAME void promise_not_to_throw() noexcept { call(out_of_range); }

static void forbid_getppid() {
  sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program = {4, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void limit(int resource, rlim_t value) {
  const rlimit both = {value, value};
  setrlimit(resource, &both);
}

static void redirect_errors_to_pipe(bool has_reader) {
  int ends[2];
  if (pipe2(ends, O_NONBLOCK) != 0) _exit(1);
  while (write(ends[1], "full", 4) > 0) continue;
  fcntl(ends[1], F_SETFL, 0);
  dup2(ends[1], STDERR_FILENO);
  if (!has_reader) close(ends[0]);
}

static void wait_for_signals() {
  puts("ready");
  fflush(stdout);
  while (access("stop", F_OK) != 0) usleep(1000);
}

static const std::map<std::string, void (*)()> kinds = {
    {"write", write_null},
    {"read", [] { sink = null_pointer[4]; }},
    {"read_only", [] { poke(reinterpret_cast<int*>(const_cast<char*>("constant"))); }},
    {"unmapped",
     [] {
       // Large enough that the handler's own memory is likely to land in the hole.
       constexpr size_t size = 512 << 20;
       auto* block = static_cast<int*>(mmap(nullptr, size, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
       munmap(block, size);
       poke(block + size / sizeof(int) - 1024);
     }},
    {"null_call", [] { call(reinterpret_cast<void (*)()>(null_pointer)); }},
    {"wild_call", [] { call(reinterpret_cast<void (*)()>(0x12345678000)); }},
    {"data_call", call_data},
    {"vdso", [] { sink = clock_getres(CLOCK_MONOTONIC, reinterpret_cast<timespec*>(8)); }},
    {"bus",
     [] {
       sink = *static_cast<int*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0));
     }},
#ifdef __x86_64__
    {"illegal", [] { __builtin_trap(); }},
    {"divide", [] { sink = 100 / sink; }},
    {"trap", [] { asm("int3"); }},
#else
    {"illegal", [] { asm(".inst 0"); }},
    {"trap", [] { __builtin_trap(); }},
#endif
    {"system_call", [] { forbid_getppid(), getppid(); }},
    {"abort", [] { abort(); }},
    {"assert", [] { assert(sink == 42); }},
    {"free", [] { start_many(1, "idler", idle), free_twice(); }},
    {"uncaught", out_of_range},
    {"noexcept", promise_not_to_throw},
    {"throw_int", throw_quietly<int>},
    {"throw_derived", throw_quietly<OutOfStock>},
    {"rethrow", [] { std::rethrow_exception(std::make_exception_ptr(std::logic_error("late"))); }},
    {"faulting_what", throw_quietly<FaultingWhat>},
    {"hanging_what", throw_quietly<HangingWhat>},
    {"abort_in_catch",
     [] {
       try {
         out_of_range();
       } catch (...) {
         abort();
       }
     }},
    {"overflow", [] { begin_recursion(descend); }},
    {"huge_frames", [] { begin_recursion(huge_frames); }},
    {"deep_overflow", [] { limit(RLIMIT_STACK, 24 << 20), begin_recursion(descend); }},
    {"worker_overflow", [] { start("worker", [] { begin_recursion(ping); }).join(); }},
    {"threads",
     [] {
       start_many(3, "idler", idle);
       start_many(1, "spinner", spin);
       start("worker", [] { usleep(50000), write_null(); }).join();
     }},
    {"thousand", [] { start_many(999, "idler", idle), write_null(); }},
    {"together", [] { start("other", crash_together).detach(), crash_together(); }},
    {"both", [] { start("other", crash_regardless).detach(), crash_regardless(); }},
    {"inherited_mask", [] { block_all(), start("worker", write_null).join(); }},
    {"own_mask", [] { start("worker", [] { block_all(), write_null(); }).join(); }},
    {"masked_assert", [] { start("worker", [] { block_all(), assert(sink == 42); }).join(); }},
    {"inherited_mask_assert",
     [] { block_all(), start("worker", [] { assert(sink == 42); }).join(); }},
    {"churn", [] { start_many(2, "churner", churn), write_null(); }},
    {"sigwait", [] { start_many(1, "waiter", block_everything), write_null(); }},
    {"blocked", [] { start_many(1, "deaf", [] { block_in_kernel(~0UL), idle(); }), write_null(); }},
    {"main_ended",
     [] {
       start("worker", [] { usleep(50000), write_null(); }).detach();
       pthread_exit(nullptr);
     }},
    {"full_pipe", [] { redirect_errors_to_pipe(true), write_null(); }},
    {"broken_pipe", [] { redirect_errors_to_pipe(false), abort(); }},
    {"full_disk", [] { limit(RLIMIT_FSIZE, 200), write_null(); }},
    {"no_descriptors",
     [] {
       start_many(1, "idler", idle);
       limit(RLIMIT_NOFILE, 32);
       while (dup(0) >= 0) continue;
       write_null();
     }},
    {"no_memory",
     [] {
       limit(RLIMIT_AS, 256 << 20);
       while (mmap(nullptr, 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
       }
       write_null();
     }},
    {"fork",
     [] {
       start_many(2, "idler", idle);
       if (fork() == 0) write_null();
       int status = 0;
       wait(&status);
       _exit(WTERMSIG(status));
     }},
    {"chdir", [] { sink = chdir("/"), write_null(); }},
    {"wait", [] { start_many(2, "spinner", spin), wait_for_signals(); }},
};

int main(int, char** argv) {
#ifdef LINKED
  if (unspool::install_crash_handler()) return 1;
#endif
  call(kinds.at(argv[1]));
  _exit(0);
}
