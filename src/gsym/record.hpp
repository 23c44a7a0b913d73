#pragma once

#include <span>

#include "base/address.hpp"
#include "base/byte_reader.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "base/scratch_vector.hpp"
#include "gsym/format.hpp"

namespace unspool::gsym {

/// An address in a record, and what the record says of it.
struct Place {
  FileAddress address = 0;
  Line line;
  /// The innermost call there, as an index in the `Calls`.
  uint32_t call = 0;
};

/// A record's function, or a call that is inlined there.
struct Call {
  uint32_t name = 0;
  /// An index in the `Calls`, which is lower than its own.
  uint32_t caller = 0;
  /// Where the caller calls it.
  Line site;
  /// What the ranges of its own calls count from.
  FileAddress base = 0;
};

/// The function comes first.
using Calls = ScratchVector<Call, 128>;

/// What an index has for one stretch of a function's code. Thread-safe and signal-safe.
struct Record {
  /// Calls that are nested more deeply are left out.
  static constexpr size_t max_inline_depth = 2048;

  AddressRange range;
  /// False for a label of assembly code, whose range runs up to the next record.
  bool has_size = false;
  /// Where it ends, or another record starts inside it.
  FileAddress reach = 0;
  uint32_t name = 0;
  Bytes lines;
  Bytes inlined_calls;
  Bytes merged_functions;

  /// `bytes` may go on past its end.
  static Result<Record> parse(Bytes bytes, FileAddress start);

  /// Fills in places that have only their addresses, in rising order, and lists the calls that they
  /// are in. A record can be read only from its start, so many places cost little more than one.
  Status locate(std::span<Place> places, Calls& calls) const;
  /// Visits the names of the merged functions until `visit` returns false.
  void for_each_merged_name(FunctionRef<bool(uint32_t)> visit) const;
};

}  // namespace unspool::gsym
