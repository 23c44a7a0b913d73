#include "support/toolchain.hpp"

#include <iterator>
#include <sstream>

namespace unspool::testing {
namespace {

Words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Words target_gcc() { return split(UNSPOOL_TOOL_PREFIX "gcc " UNSPOOL_TARGET_FLAGS); }
Words target_gxx() { return split(UNSPOOL_TOOL_PREFIX "g++ " UNSPOOL_TARGET_FLAGS); }
Words target_clang() { return split("clang " UNSPOOL_CLANG_TARGET " " UNSPOOL_TARGET_FLAGS); }

Words on_target(const Words& command) { return split(UNSPOOL_EMULATOR) + command; }
bool is_emulated() { return !split(UNSPOOL_EMULATOR).empty(); }

}  // namespace unspool::testing
