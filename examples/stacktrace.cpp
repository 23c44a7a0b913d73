#include <iostream>
#include <unspool/stacktrace.hpp>

int main() {
  const unspool::stacktrace trace = unspool::stacktrace::current();
  std::cout << trace;
  for (const unspool::frame& frame : trace.frames()) {
    std::cout << frame.function() << " in " << frame.module() << '\n';
  }
}
