#include <iostream>
#include <unspool/symbolizer.hpp>

int main(int argc, char** argv) {
  const unspool::symbolizer names(argc > 1 ? argv[1] : argv[0]);
  for (int index = 2; index < argc; ++index) {
    for (const unspool::frame& frame : names.frames_at(std::stoull(argv[index], nullptr, 16))) {
      std::cout << frame.function() << " at " << frame.file() << ':' << frame.line() << '\n';
    }
  }
}
