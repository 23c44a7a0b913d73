#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace unspool::tools {

/// A parsed JSON value in one array. The library's own tree allocates for every member, which takes
/// longer than the parsing.
class JsonTree {
 public:
  enum class Type : uint8_t { null, flag, count, negative, real, string, array, object };

  /// A piece of the tree's text.
  struct Text {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  /// A value. The items or members of an array or object follow it.
  struct Node {
    Type type = Type::null;
    /// Of this node and all within it.
    uint32_t size = 1;
    Text key;
    Text text;
    /// Of a flag, a count, or a negative number in two's complement.
    uint64_t number = 0;

    const Node* first() const { return this + 1; }
    /// Its next sibling, which is also the end of its own children.
    const Node* next() const { return this + size; }
  };

  /// `text` must be shorter than 4 GiB. Throws `InputError`.
  explicit JsonTree(std::string_view text);

  const Node& root() const { return nodes_.front(); }
  std::string_view view(Text text) const { return {texts_.data() + text.start, text.size}; }

  /// Null if there is none. Of members with one name, the last counts.
  const Node* member(const Node& object, std::string_view key) const;
  /// As in "threads[0].id"; empty for the root.
  std::string path_of(const Node& node) const;

 private:
  class Builder;

  std::vector<Node> nodes_;
  std::string texts_;
};

}  // namespace unspool::tools
