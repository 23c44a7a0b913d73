// Crashes on purpose: scripts/demo runs it under unspool. It knows nothing about unspool.

#include <string>
#include <vector>

namespace shop {

struct Stock {
  int reserved = 0;
};

inline void reserve(Stock* stock, int count) { stock->reserved += count; }

class Cart {
 public:
  [[gnu::noinline]] void add(const std::string& item, int quantity) {
    reserve(item == "tea" ? &tea_ : discontinued_, quantity);
    items_.push_back(item);
  }

 private:
  Stock tea_;
  Stock* volatile discontinued_ = nullptr;
  std::vector<std::string> items_;
};

}  // namespace shop

int main() {
  shop::Cart cart;
  cart.add("tea", 2);
  cart.add("typewriter", 12);
}
