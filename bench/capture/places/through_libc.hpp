#pragma once

#include <cstdlib>

#include "contest.hpp"

/// Like `descend`, with frames of the C library between the root and the links.
[[gnu::noinline]] inline void descend_through_qsort(const Link* stack) {
  set_root(__builtin_return_address(0));
  const Link* pair[] = {stack, stack};
  std::qsort(pair, std::size(pair), sizeof(const Link*), [](const void* element, const void*) {
    const Link* links = *static_cast<const Link* const*>(element);
    links->call(links + 1);
    return 0;
  });
}
