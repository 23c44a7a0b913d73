// Prints where the C++ library threw an exception.
#include <iostream>
#include <unspool/stacktrace.hpp>
#include <vector>

namespace shop {
[[gnu::noinline]] int pick(const std::vector<int>& shelf) { return shelf.at(3); }
}  // namespace shop

int main() {
  try {
    return 1 + shop::pick({});
  } catch (const std::exception&) {
    std::cout << unspool::stacktrace::from_current_exception();
  }
}
