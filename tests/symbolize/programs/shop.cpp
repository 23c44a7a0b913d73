#include "shop.hpp"

namespace shop {

[[gnu::always_inline]] inline int gross(int price) {
  return price + tax(price);  // at:gross
}

[[gnu::noinline]] int Cart::add(int price) {
  total += gross(price);  // at:add
  return total;
}

[[gnu::noinline]] static int discount(int price) {
  PROBE(internal);  // at:discount
  return price - 1;
}

[[gnu::noinline]] int checkout(int price) {
  struct Till {
    [[gnu::noinline]] static int ring(int amount) {
      PROBE(local);  // at:ring
      return amount * 3;
    }
  };
  return Till::ring(discount(price));
}

}  // namespace shop

volatile int input = 7;

int main() {
  shop::Cart cart{input};
  input = cart.add(input) + shop::checkout(input) + shop::restock(input);
  return 0;
}
