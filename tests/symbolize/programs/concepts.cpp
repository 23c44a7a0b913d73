// Functions whose symbols hold constraints. Most take a type that the constraint has mentioned, or
// one that comes after those, so that a substitution must be counted right.
#include <algorithm>
#include <concepts>
#include <map>
#include <ranges>
#include <string>
#include <variant>
#include <vector>

namespace shop {

struct Item {
  using Key = long;
  struct Part {
    static constexpr int size = 1;
  };
  int weight() const noexcept { return 1; }
};
struct Price {};
template <class T>
struct Box {};
template <class T, class U>
concept Like = sizeof(T) > 0 && sizeof(U) > 0;

template <std::integral T>
void put(T /*unused*/) {}

template <Like<Box<Item>> T>
void declared(T /*unused*/, Price* /*unused*/, Box<Item> /*unused*/, Price* /*unused*/) {}

template <class T>
  requires Like<Box<T*>, typename T::Key>
void leading(Box<T*> /*unused*/, Price* /*unused*/, Price* /*unused*/) {}

template <class T>
void trailing(T* /*unused*/, T* /*unused*/)
  requires(T::Part::size == 1)
{}

template <class T>
  requires requires(const T& item, Box<T> box) {
    typename T::Key;
    { item.weight() } noexcept -> std::same_as<int>;
    requires sizeof(box) == T::Part::size;
    new T(item);
  }
void expression(const T& /*unused*/, Price& /*unused*/, Box<T> /*unused*/, Price& /*unused*/) {}

template <auto value, template <class> class Holder, std::integral... Rest>
void kinds(Holder<Price> /*unused*/, Price /*unused*/, Rest... /*unused*/) {}

template <Like<int> auto value>
void placeholder(Price* /*unused*/, Price* /*unused*/) {}

template <class T>
struct Shelf {
  template <Like<T> U>
    requires Like<Box<U>, Box<T>>
  void member(Box<U> /*unused*/, Box<T> /*unused*/) const {
    [](Like<U> auto /*unused*/, Price /*unused*/) {}(Price(), Price());
  }
  template <Like<Shelf> U>
  void own_class(U /*unused*/, Price* /*unused*/, Price* /*unused*/) {}
  template <std::integral U>
  explicit operator U*() const {
    return nullptr;
  }
};

}  // namespace shop

int main() {
  using namespace shop;
  Item item;
  Price price;
  put(1);
  declared(1, &price, {}, &price);
  leading<Item>({}, &price, &price);
  trailing(&item, &item);
  expression(item, price, {}, price);
  kinds<7, Box>({}, price, 'c', 2L);
  placeholder<3>(&price, &price);
  Shelf<Item>().member<char>({}, {});
  Shelf<Item>().own_class(1, &price, &price);
  static_cast<void>(static_cast<long*>(Shelf<Item>()));

  std::vector<std::string> words{"b", "a"};
  std::ranges::sort(words, {}, &std::string::size);
  std::map<std::string, std::variant<int, std::string>> stock{{"a", 1}};
  std::visit([](const auto& /*unused*/) {}, stock["a"]);
  auto sizes = stock | std::views::keys |
               std::views::filter([](auto& word) { return word != ""; }) |
               std::views::transform(&std::string::size) | std::views::take(1);
  return static_cast<int>(std::ranges::distance(sizes)) - 1;
}
