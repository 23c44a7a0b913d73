// Crashes on purpose: scripts/demo runs it under unspool. It knows nothing about unspool.

#include <string>
#include <vector>

namespace shop {

struct Stock {
  int reserved = 0;
};

inline void reserve(Stock* stock) { ++stock->reserved; }

class Cart {
 public:
  [[gnu::noinline]] void add(const std::string& item) {
    reserve(item == "tea" ? &tea_ : discontinued_);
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
  for (const char* item : {"tea", "typewriter"}) cart.add(item);
}
