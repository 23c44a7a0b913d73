#include "shop.hpp"

namespace shop {

[[gnu::always_inline]] inline int count_stock(int shelf) {
  PROBE(second_unit);  // at:count_stock
  return shelf * 12;
}

[[gnu::noinline]] int restock(int shelf) {
  return count_stock(shelf) + 1;  // at:restock
}

}  // namespace shop
