#include <iostream>
#include <string>
#include <unspool/stacktrace.hpp>

int main() {
  try {
    return std::stoi("twelve");
  } catch (const std::exception& error) {
    std::cout << error.what() << " thrown at\n" << unspool::stacktrace::from_current_exception();
  }
}
