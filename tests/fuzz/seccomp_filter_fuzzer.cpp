// Any bytes as a seccomp filter.

#include <cstring>
#include <vector>

#include "crash/seccomp_filter.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<sock_filter> program(size / sizeof(sock_filter));
  if (!program.empty()) std::memcpy(program.data(), data, program.size() * sizeof(sock_filter));
  unspool::crash::run_filter(program, {.nr = 1, .args = {2, UINT64_MAX}});
  return 0;
}
