// 1,024 functions whose frames take 400 bytes each. LINK_SET names the build.

#include <array>
#include <utility>

#include "../chain.hpp"

namespace {

[[maybe_unused]] volatile size_t alloca_size = 16;

template <size_t number>
[[gnu::noinline]] void link(const Link* rest) {
#ifdef REALIGNED
  // Given both of these, gcc for x86-64 describes the frame with DWARF expressions.
  alignas(64) volatile short locals[128];
  static_cast<volatile char*>(__builtin_alloca(alloca_size))[0] = 0;
#else
  volatile short locals[192];
#endif
  rest->call(rest + 1);
  // Keeps the call from becoming a jump, and the functions from being merged.
  locals[0] = number;
  static_cast<void>(locals[0]);
}

constexpr auto links = []<size_t... numbers>(std::index_sequence<numbers...>) {
  return std::array{Link{link<numbers>}...};
}(std::make_index_sequence<1024>());

}  // namespace

const LinkSet LINK_SET{links.data(), links.size()};
