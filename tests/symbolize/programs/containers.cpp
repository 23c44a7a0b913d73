// Much inlined code from the standard library, for comparing with another symbolizer.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  std::vector<std::string> words(arguments, arguments + count);
  std::sort(words.begin(), words.end(),
            [](const auto& left, const auto& right) { return left.size() < right.size(); });
  std::map<std::string, int> uses;
  for (const std::string& word : words) ++uses[word];
  return static_cast<int>(uses.size());
}
