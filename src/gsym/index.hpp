#pragma once

#include <string_view>

#include "base/function_ref.hpp"
#include "elf/build_id.hpp"
#include "gsym/record.hpp"

namespace unspool::gsym {

/// A terminated string of an index, with the notes that follow it. Thread-safe and signal-safe.
class Name {
 public:
  Name() = default;
  /// Empty if there is no string at that offset.
  Name(Bytes strings, uint32_t offset);

  std::string_view text() const { return text_; }
  /// The first note of this kind, or else `otherwise`.
  std::string_view note(Note kind, std::string_view otherwise) const;
  /// Visits the notes of this kind until `visit` returns false.
  void for_each_note(Note kind, FunctionRef<bool(std::string_view)> visit) const;

  std::string_view linkage_name() const { return note(Note::linkage_name, text_); }
  std::string_view symbol() const { return note(Note::symbol, linkage_name()); }

 private:
  std::string_view text_ = "";
  /// From the first note to the end of the table; empty if there is none.
  Bytes notes_;
};

/// A view of a GSYM file, which it reads in place. Thread-safe and signal-safe.
class Index {
 public:
  Index() = default;

  /// Whether the bytes start as those of an index do, of any version and byte order.
  static bool is_recognized(Bytes bytes);
  /// Reads only the header, and checks that the tables lie in `bytes`.
  static Result<Index> parse(Bytes bytes);

  Bytes bytes() const { return bytes_; }
  /// What an index keeps of its binary's build ID: the first 20 bytes.
  static elf::BuildId uuid_for(const elf::BuildId& build_id);
  elf::BuildId uuid() const { return elf::BuildId(Bytes(header_.uuid, header_.uuid_size)); }
  /// Whether the header is still as it was, which it is not if the file has been overwritten.
  bool has_same_header() const;

  /// False for one that was made from symbols alone.
  bool has_lines() const { return file_count() > 1; }
  /// See `Note::partial`.
  bool is_partial() const;

  size_t record_count() const { return header_.record_count; }
  /// `number` must be less than the count.
  Result<Record> record(size_t number) const;
  /// Fails with `ErrorKind::not_found` if none covers the address.
  Result<Record> record_at(FileAddress address) const;

  /// Visits the other functions that have a record's code, until `visit` returns false.
  void for_each_sharer(const Record& record, FunctionRef<bool(std::string_view)> visit) const;

  size_t file_count() const { return files_.size() / sizeof(FileEntry); }
  /// That of no file if there is no such entry.
  FileEntry file(uint32_t number) const;
  Name name(uint32_t offset) const { return {strings_, offset}; }

 private:
  FileAddress start_of(size_t number) const;

  Bytes bytes_;
  Header header_{};
  Bytes starts_;
  Bytes offsets_;
  Bytes files_;
  Bytes strings_;
};

}  // namespace unspool::gsym
