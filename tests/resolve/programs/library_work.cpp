// Keeps the templates of a JSON library, of regular expressions and of the containers busy. Given a
// number, it crashes at that allocation.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <string>
#include <vector>

namespace {

long allocations_left = -1;

bool is_cheaper(const nlohmann::json& one, const nlohmann::json& other, double tax, bool is_net) {
  return one.value("price", 0.0) * (is_net ? 1 : tax) < other.value("price", 0.0);
}

std::string make_catalog(int count, float markup) {
  nlohmann::json catalog;
  for (int index = 0; index < count; ++index) {
    catalog["shelves"][index % 7]["items"].push_back(
        {{"name", "item " + std::to_string(index)}, {"price", index * 37 % 101 * markup}});
  }
  return catalog.dump(1);
}

size_t count_names(const std::string& text) {
  static const std::regex name(R"re("item (\d+)")re");
  std::map<std::string, int> seen;
  for (std::sregex_iterator next(text.begin(), text.end(), name), end; next != end; ++next)
    ++seen[(*next)[1]];
  return seen.size();
}

}  // namespace

void* operator new(size_t size) {
  if (allocations_left > 0 && --allocations_left == 0) std::abort();
  return std::malloc(size);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

int main(int count, char** words) try {
  if (count > 1) allocations_left = std::strtol(words[1], nullptr, 10);
  std::puts("ready");
  std::fflush(stdout);
  for (size_t names = 1; names != 0;) {
    const std::string text = make_catalog(200, 1.5F);
    const auto sort_lists = [&](int depth, nlohmann::json::parse_event_t event, auto& parsed) {
      if (event == nlohmann::json::parse_event_t::array_end && depth > 1) {
        std::stable_sort(parsed.begin(), parsed.end(), [&](const auto& one, const auto& other) {
          return is_cheaper(one, other, 1.2, names % 2 == 0);
        });
      }
      return true;
    };
    names = count_names(nlohmann::json::parse(text, sort_lists).dump().substr(0, 600));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
}
