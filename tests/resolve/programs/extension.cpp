// The native side of mixed.py.
#include <unistd.h>

#include <cstdio>

namespace shop {

volatile int after;
int* volatile nowhere;

[[gnu::noinline]] void charge(bool waits) {
  if (!waits) *nowhere = 1;
  std::puts("ready");
  std::fflush(stdout);
  after = pause();
}

}  // namespace shop

extern "C" void enter(void (*callback)()) {
  callback();
  shop::after = 1;
}

extern "C" void stop(int waits) { shop::charge(waits != 0); }
