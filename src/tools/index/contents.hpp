#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/address.hpp"
#include "gsym/format.hpp"

// What an index is to say, before its names and files have their final numbers.

namespace unspool::tools::index {

/// Gives equal texts one number, counting from 0 in the order in which they come.
class Texts {
 public:
  uint32_t add(std::string_view text) {
    if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
    const auto number = static_cast<uint32_t>(texts_.size());
    numbers_.emplace(texts_.emplace_back(text), number);
    return number;
  }

  const std::deque<std::string>& all() const { return texts_; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, uint32_t> numbers_;
};

/// Addresses, counted from the start of a record.
struct Offsets {
  uint32_t start;
  uint32_t end;
};

struct Row {
  uint32_t offset;
  gsym::Line line;
};

struct InlinedCall {
  uint32_t name;
  gsym::Line site;
  /// 1 for a call in the function itself.
  uint32_t depth;
  uint32_t range_count;
};

struct Record {
  AddressRange range;
  uint32_t name;
  /// In order of offset. Empty if there are no lines; otherwise the first is at 0.
  std::vector<Row> rows;
  /// Each comes before those that are inlined into it.
  std::vector<InlinedCall> calls;
  /// Those of the calls, in turn. A call's are in order, and lie within its caller's.
  std::vector<Offsets> ranges;
};

/// Records in order of address, with the texts that their numbers stand for. Each is made by one
/// thread.
struct Part {
  Part() { files.add(""); }

  std::vector<Record> records;
  /// A name may go on after its terminator, with notes.
  Texts names;
  /// Paths, of which number 0 is none.
  Texts files;
};

}  // namespace unspool::tools::index
