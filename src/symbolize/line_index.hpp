#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "base/md5.hpp"
#include "dwarf/line_program.hpp"
#include "symbolize/range_index.hpp"

namespace unspool::symbolize {

/// A file that a line table names.
struct SourceFile {
  /// Terminated; empty if there is no such file.
  std::string_view path = "";
  const Md5* checksum = nullptr;
};

/// A unit's lines by address. Instead of every row it keeps one for each stretch of the line
/// program, from which a look-up runs on. Thread-safe and signal-safe.
class LineIndex {
 public:
  /// Runs the unit's line program, and keeps the sequences (runs of adjoining code) that start in
  /// `code`.
  Status build(const dwarf::Unit& unit, AddressRange code, Arena& arena);

  /// Whether the program was cut short, so that its last sequences are missing.
  bool is_damaged() const { return is_damaged_; }
  std::span<const RangeIndex::Entry> sequences() const { return sequences_.entries(); }

  std::optional<dwarf::LineRow> find(FileAddress address) const;
  /// The same for code that several functions share, each of which has a sequence for it: the first
  /// row at or below the line where the one that is meant is declared. Nothing if in doubt.
  std::optional<dwarf::LineRow> find(FileAddress address, std::optional<uint32_t> file,
                                     uint32_t declared_line) const;

  /// Visits, in order, what `find` gives at the start of the range and wherever that may change in
  /// it: a row, or null. Of several visits for one address, the last counts.
  void for_each_row(AddressRange range,
                    FunctionRef<void(FileAddress, const dwarf::LineRow*)> visit) const;

  Result<SourceFile> source_file(uint64_t file, Arena& arena) const;

 private:
  dwarf::LineRow row_in(const RangeIndex::Entry& sequence, FileAddress address) const;

  dwarf::LineProgram program_;
  /// Each value is a sequence's number, inverted, so that the earliest of several wins.
  RangeIndex sequences_;
  std::span<const dwarf::LineRow> rows_;
  /// Where each sequence's rows end, and so the next one's start.
  std::span<const uint32_t> row_ends_;
  std::span<std::atomic<const SourceFile*>> files_;
  bool is_damaged_ = false;
};

}  // namespace unspool::symbolize
