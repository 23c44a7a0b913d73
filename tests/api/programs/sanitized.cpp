// Captures and names frames on two threads and in a signal handler.

#include <pthread.h>
#include <unspool/unspool.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

int is_work(const unspool_frame* frame, void* /*context*/) {
  return std::strstr(frame->function, "work") != nullptr && frame->line != 0;
}

void find_work(int /*signal*/) {
  uintptr_t addresses[64];
  const size_t count = unspool_capture(addresses, 64, 0, nullptr);
  int found = 0;
  for (size_t index = 0; index < count; ++index) {
    found |= unspool_symbolize(addresses[index], UNSPOOL_RETURN_ADDRESS, is_work, nullptr);
  }
  if (found == 0) std::_Exit(1);
}

[[gnu::noinline]] void* work(void* result) {
  for (int round = 0; round < 20; ++round) find_work(0);
  std::raise(SIGUSR1);
  return result;
}

}  // namespace

int main() {
  std::signal(SIGUSR1, find_work);
  pthread_t thread{};
  pthread_create(&thread, nullptr, work, nullptr);
  work(nullptr);
  return pthread_join(thread, nullptr);
}
