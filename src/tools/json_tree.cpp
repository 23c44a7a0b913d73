#include "tools/json_tree.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "tools/formatted.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

using nlohmann::json;

/// Takes the parser's events.
class JsonTree::Builder {
 public:
  explicit Builder(JsonTree& tree) : tree_(tree) {}

  bool null() { return add(Type::null); }
  bool boolean(bool value) { return add(Type::flag, value ? 1 : 0); }
  bool number_unsigned(uint64_t value) { return add(Type::count, value); }
  bool number_integer(int64_t value) { return add(Type::negative, static_cast<uint64_t>(value)); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return add(Type::real); }
  bool string(const std::string& value) { return add(Type::string, 0, keep(value)); }
  static bool binary(const json::binary_t& /*value*/) { return false; }
  bool start_array(size_t /*size*/) { return open(Type::array); }
  bool start_object(size_t /*size*/) { return open(Type::object); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }

  bool key(const std::string& name) {
    key_ = keep(name);
    return true;
  }

  static bool parse_error(size_t /*position*/, const std::string& /*token*/,
                          const json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(formatted("not valid JSON: {}", message.substr(message.find(' ') + 1, 200)));
  }

 private:
  Text keep(const std::string& text) {
    const Text kept{static_cast<uint32_t>(tree_.texts_.size()), static_cast<uint32_t>(text.size())};
    tree_.texts_ += text;
    return kept;
  }

  bool add(Type type, uint64_t number = 0, Text text = {}) {
    tree_.nodes_.push_back({type, 1, std::exchange(key_, {}), text, number});
    return true;
  }

  bool open(Type type) {
    open_.push_back(tree_.nodes_.size());
    return add(type);
  }

  bool close() {
    tree_.nodes_[open_.back()].size = static_cast<uint32_t>(tree_.nodes_.size() - open_.back());
    open_.pop_back();
    return true;
  }

  JsonTree& tree_;
  std::vector<size_t> open_;
  Text key_;
};

JsonTree::JsonTree(std::string_view text) {
  constexpr size_t usual_value_size = 16;
  nodes_.reserve(text.size() / usual_value_size);
  texts_.reserve(text.size());
  Builder builder(*this);
  json::sax_parse(text, &builder);
}

const JsonTree::Node* JsonTree::member(const Node& object, std::string_view key) const {
  const Node* found = nullptr;
  for (const Node* child = object.first(); child != object.next(); child = child->next()) {
    if (view(child->key) == key) found = child;
  }
  return found;
}

std::string JsonTree::path_of(const Node& node) const {
  std::string path;
  for (const Node* parent = &root(); parent != &node;) {
    const Node* child = parent->first();
    size_t index = 0;
    for (; child->next() <= &node; child = child->next()) ++index;
    path += parent->type == Type::array
                ? formatted("[{}]", index)
                : formatted("{}{}", path.empty() ? "" : ".", view(child->key));
    parent = child;
  }
  return path;
}

}  // namespace unspool::tools
