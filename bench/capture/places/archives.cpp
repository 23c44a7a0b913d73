// archives NAME: prints a row like those of places.cpp, for a program that is linked with our
// libexecinfo.a and the system's libunwind.a. We have no archive for the other two APIs.

#include "through_libc.hpp"

extern "C" int backtrace(void** buffer, int size);
extern "C" int unw_backtrace(void** buffer, int size);

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  Link stack[chain_depth + 1];
  for (size_t index = 0; index < chain_depth; ++index) stack[index] = even_links.links[index * 31];
  stack[chain_depth] = {trace_here};
  enter_contenders({{{}, {}, {backtrace, unw_backtrace}}});
  hold_contest(1, [&](size_t) { descend_through_qsort(stack); });
  print_result(argv[1]);
}
