#include <iostream>
#include <thread>
#include <unspool/crash.hpp>

int main() {
  if (const std::error_code error = unspool::install_crash_handler()) {
    std::cerr << "no crash reports: " << error.message() << '\n';
  }
  std::thread worker([] {
    // So that an overflow of this thread's stack is reported too.
    if (unspool::prepare_thread()) std::cerr << "no report of an overflow here\n";
    std::cout << "working\n";
  });
  worker.join();
}
