// Has glog, Abseil or Boost write a stack trace, as -DGLOG, -DABSEIL or neither selects.

#if defined(GLOG)
#include <glog/logging.h>
#elif defined(ABSEIL)
#include <absl/debugging/failure_signal_handler.h>
#include <absl/debugging/symbolize.h>
#else
#include <boost/stacktrace.hpp>
#include <iostream>
#endif
#include <unistd.h>

#include <string_view>

namespace shop {

std::string_view mode;
volatile int* volatile target;

#ifdef PADDING
__attribute__((used)) void pad() { __asm__(".fill 300, 1, 0x90"); }
#endif

template <class T>
struct Cart {
  __attribute__((noinline)) static void add() {
#if defined(GLOG)
    CHECK(mode != "check");
#elif !defined(ABSEIL)
    std::cerr << boost::stacktrace::stacktrace();
    _exit(0);
#endif
    *target = getpid() + 1;
  }
};

__attribute__((noinline)) void pay() {
  Cart<int>::add();
  target = nullptr;
}

__attribute__((noinline)) void order() {
  pay();
  target = nullptr;
}

}  // namespace shop

int main(int count, char** arguments) {
  shop::mode = count > 1 ? arguments[1] : "";
  if (shop::mode == "deleted") unlink(arguments[0]);
#if defined(GLOG)
  google::InitGoogleLogging(arguments[0]);
  google::InstallFailureSignalHandler();
#elif defined(ABSEIL)
  absl::InitializeSymbolizer(arguments[0]);
  absl::InstallFailureSignalHandler({.symbolize_stacktrace = shop::mode != "raw"});
#endif
  shop::order();
  return 1;
}
