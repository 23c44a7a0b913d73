#pragma once

#include <algorithm>
#include <span>

namespace unspool {

/// The items that have this key, of `items` sorted by `key_of`. `std::ranges::equal_range` would
/// do, but clang 14 cannot compile libstdc++'s `subrange`.
template <class Item, class Key, class KeyOf>
std::span<Item> equal_span(std::span<Item> items, const Key& key, KeyOf key_of) {
  return {std::ranges::lower_bound(items, key, {}, key_of),
          std::ranges::upper_bound(items, key, {}, key_of)};
}

}  // namespace unspool
