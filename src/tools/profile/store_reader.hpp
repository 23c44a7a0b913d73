#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "sampling/records.hpp"

namespace unspool::tools {

/// A copy of a record.
template <class Fields>
struct Stored : Fields {
  std::string tail;
};

/// Reads a store, to which processes may still be writing, and which they may have damaged. For one
/// thread at a time.
class StoreReader {
 public:
  /// The memory is borrowed, is aligned and has room for a header.
  explicit StoreReader(std::span<uint8_t> memory) : memory_(memory) {}

  sampling::StoreHeader& header() const {
    return *reinterpret_cast<sampling::StoreHeader*>(memory_.data());
  }

  /// Nothing unless the record is whole, and of that kind.
  template <class Fields>
  std::optional<Stored<Fields>> read(sampling::RecordId record) const {
    const Bytes bytes = contents(record, Fields::kind);
    if (bytes.size() < sizeof(Fields)) return std::nullopt;
    return Stored<Fields>{load<Fields>(bytes.data()),
                          std::string(as_text(bytes.subspan(sizeof(Fields))))};
  }

  /// The records that have been announced since the last call, in that order.
  std::vector<sampling::RecordId> take_news();

  /// All records that can be found, in order. So each comes after those that it refers to.
  std::vector<sampling::RecordId> list() const;

 private:
  std::optional<sampling::RecordHead> head_of(sampling::RecordId record) const;
  Bytes contents(sampling::RecordId record, sampling::RecordKind kind) const;

  std::span<uint8_t> memory_;
};

}  // namespace unspool::tools
