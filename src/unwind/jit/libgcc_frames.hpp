#pragma once

#include "unwind/tables/memory_tables.hpp"

namespace unspool::unwind {

/// An index of the unwind tables that JITs have given to libgcc's `__register_frame`. libgcc keeps
/// them in two lists, or since gcc 13 in trees, whose heads have no exported names. So every word
/// that may be a head is followed, and what it leads to counts only if it parses as such tables.
/// As signal-safe as the memory; for one thread at a time.
class LibgccFrames {
 public:
  static constexpr size_t max_nodes = size_t{1} << 21;
  static constexpr size_t max_functions = size_t{1} << 24;

  /// `variables` are where the heads may be.
  void read(RecordReader& records, std::span<const AddressRange> variables);

  /// The FDE's bytes are those of `records`.
  Result<dwarf::Fde> find(RecordReader& records, Address address) const;

 private:
  struct Function {
    Address start;
    Address fde;
  };

  struct Section {
    Address start;
    /// Tells it from another that has taken its place.
    AddressRange first_function;
  };

  /// Returns the next object of its list, or 0.
  Address add_object(RecordReader& records, Address object);
  bool add_section(RecordReader& records, Address start);
  void add_tree(RecordReader& records, Address node, size_t depth);
  bool take_node();

  PageVector<Section> sections_;
  /// In order of address.
  PageVector<Function> functions_;
  uint64_t sections_hash_ = 0;
  size_t nodes_left_ = 0;
};

}  // namespace unspool::unwind
