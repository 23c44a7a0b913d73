// With shop.cpp and stock.cpp, a program that needs no headers or libraries, and so builds for any
// machine. Each probe is a symbol at an instruction, and each "at:" names a line for the tests.
#pragma once

#define PROBE(name) asm volatile(".globl probe_" #name "\nprobe_" #name ": nop")

namespace shop {

struct Cart {
  int total;
  int add(int price);
};

template <class T>
[[gnu::always_inline]] inline T tax(T price) {
  PROBE(nested);  // at:tax
  return price / 5;
}

int restock(int shelf);

}  // namespace shop
