// Threads in many kinds of frame. Prints "ready" once all are in place.
// Usage: threads [wait|segv|abort|overflow] [idle threads] [MiB of heap]

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <thread>

namespace shop {

std::atomic<int> arrived;
std::mutex held;
volatile int sink;

[[gnu::always_inline]] inline void take(std::mutex& mutex) {
  ++arrived;
  mutex.lock();
}

[[gnu::noinline]] void blocked() {
  take(held);
  sink = 1;
}

[[gnu::noinline]] void idle(int depth) {
  if (depth > 0) {
    idle(depth - 1);
  } else {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    ++arrived;
    std::condition_variable().wait(lock, [] { return false; });
  }
  sink = depth;
}

[[gnu::noinline]] void serve(size_t count) {
  auto* events = static_cast<epoll_event*>(alloca(count * sizeof(epoll_event)));
  const int poller = epoll_create1(0);
  ++arrived;
  while (true) sink = epoll_wait(poller, events, static_cast<int>(count), -1);
}

void on_signal(int) {
  ++arrived;
  while (true) pause();
}

[[gnu::noinline]] void interrupted() {
  static char alternate[1 << 16];
  const stack_t stack{alternate, 0, sizeof alternate};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  sink = 2;
}

int compare(const void*, const void*) {
  ++arrived;
  while (true) sleep(1000);
}

[[gnu::noinline]] void sorting() {
  int items[] = {2, 1};
  qsort(items, 2, sizeof(int), compare);
  sink = items[0];
}

[[gnu::noinline]] void poke(int* volatile pointer) { *pointer = 1; }

[[gnu::noinline]] void descend(int depth) {
  if (depth >= 0) descend(depth + 1);
  sink = depth;
}

[[gnu::noinline]] void finish(std::string_view how) {
  if (how == "segv") poke(nullptr);
  if (how == "overflow") descend(0);
  if (how == "abort") {
    void* volatile block = malloc(24);
    free(block);
    free(block);  // NOLINT(clang-analyzer-unix.Malloc)
  }
  while (true) pause();
}

template <class Function>
void start(const char* name, Function function) {
  std::thread thread(function);
  pthread_setname_np(thread.native_handle(), name);
  thread.detach();
}

}  // namespace shop

int main(int argc, char** argv) {
  using namespace shop;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const int idlers = argc > 2 ? atoi(argv[2]) : 2;
  const size_t heap_size = argc > 3 ? strtoull(argv[3], nullptr, 10) << 20 : 1;
  char* volatile heap = static_cast<char*>(malloc(heap_size));
  memset(heap, 'x', heap_size);

  held.lock();
  start("blocked", blocked);
  start("server", [] { serve(8 + sink); });
  start("handler", interrupted);
  start("sorter", sorting);
  for (int index = 0; index < idlers; ++index) start("idle", [index] { idle(index % 10); });
  while (arrived < 4 + idlers) usleep(1000);
  usleep(50'000);
  puts("ready");
  fflush(stdout);
  finish(argc > 1 ? argv[1] : "wait");
}
