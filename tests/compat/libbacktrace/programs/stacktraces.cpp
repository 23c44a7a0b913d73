// Prints the frames of this file, by Boost.Stacktrace or else by std::stacktrace.
#include <iostream>

#ifdef BOOST_STACKTRACE_USE_BACKTRACE
#include <boost/stacktrace.hpp>
#elif __cplusplus > 202002L
#include <stacktrace>
#endif

namespace shop {

[[gnu::noinline]] int checkout(int items) {
#ifdef BOOST_STACKTRACE_USE_BACKTRACE
  for (const auto& frame : boost::stacktrace::stacktrace()) {
    if (frame.source_file() == __FILE__)
      std::cout << frame.name() << ':' << frame.source_line() << '\n';
  }
#elif __cplusplus > 202002L
  for (const auto& frame : std::stacktrace::current()) {
    if (frame.source_file() == __FILE__)
      std::cout << frame.description() << ':' << frame.source_line() << '\n';
  }
#endif
  return items;
}

}  // namespace shop

int main(int argc, char** /*argv*/) { return shop::checkout(argc) - 1; }
