// Inlined functions with internal linkage, for which gcc records no linkage name.

#include "shop.hpp"

#define INLINED __attribute__((always_inline))

extern "C" int getpid();
const int started_by = getpid();

namespace shop {

extern "C" INLINED inline void plain() { PROBE(internal); }

static INLINED inline void weigh() { plain(); }

namespace {
struct Box {
  struct Lid;
};
struct Box::Lid {
  INLINED static void close() { weigh(); }
};
}  // namespace

[[gnu::noinline]] int Cart::add(int price) {
  if (price > 0) {
    const auto pack = []() INLINED { Box::Lid::close(); };
    pack();
  }
  return price;
}

}  // namespace shop

int main() { return shop::Cart().add(started_by); }
