// 1,024 functions with different frames, one in sixteen using alloca. LINK_SET names the build.

#include "chain.hpp"

#include <array>
#include <utility>

namespace {

volatile size_t alloca_size = 48;

template <size_t number>
[[gnu::noinline]] void link(const Link* rest) {
  volatile char locals[8 + number * 37 % 61 * 8];
  locals[0] = static_cast<char>(number);
  if constexpr (number % 16 == 0) {
    static_cast<volatile char*>(__builtin_alloca(alloca_size))[0] = 0;
  }
  rest->call(rest + 1);
  // Also keeps the call from becoming a jump, and the functions from being merged.
  locals[0] = static_cast<char>(locals[0] + number / 256);
}

constexpr auto links = []<size_t... numbers>(std::index_sequence<numbers...>) {
  return std::array{Link{link<numbers>}...};
}(std::make_index_sequence<1024>());

}  // namespace

const LinkSet LINK_SET{links.data(), links.size()};
