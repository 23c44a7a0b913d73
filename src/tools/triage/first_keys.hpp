#pragma once

#include <map>
#include <utility>

namespace unspool::tools::triage {

/// A map that keeps only its `most` least keys. One that is there in the end has never been
/// dropped, so what is counted for it is exact, and the same in whatever order the keys come.
template <class Key, class Value, size_t most>
struct FirstKeys {
  std::map<Key, Value> entries;
  /// Whether any key has been left out.
  bool has_more = false;

  /// Null if the key is not kept.
  Value* at(Key key) {
    if (entries.size() == most && !entries.contains(key)) {
      has_more = true;
      if (entries.rbegin()->first < key) return nullptr;
      entries.erase(std::prev(entries.end()));
    }
    return &entries[std::move(key)];
  }

  /// `combine` makes one value of ours and the other's.
  template <class Combine>
  void merge(const FirstKeys& other, const Combine& combine) {
    has_more = has_more || other.has_more;
    for (const auto& [key, value] : other.entries) {
      if (Value* ours = at(key)) *ours = combine(std::move(*ours), value);
    }
  }
};

}  // namespace unspool::tools::triage
