#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "elf/image.hpp"

namespace unspool::cli::syminfo {

/// One symbol's entry in the table: what it is bound to, and how.
struct Record {
  uint16_t bound_to = 0;
  uint16_t flags = 0;

  /// Linkers leave zeros where they have nothing to say, which binds to no library.
  bool is_blank() const { return bound_to == 0 && flags == 0; }
};

/// An SHT_SUNW_syminfo section, with the symbols and libraries that it refers to. It borrows the
/// file's bytes. Bad input throws `Failure`.
class Table {
 public:
  /// Nothing if the file has no such section.
  static std::optional<Table> find(const elf::Image& image);

  size_t size() const { return records_.size() / record_size; }
  Record record(size_t index) const;
  std::string_view symbol(size_t index) const;
  /// The library that a record is bound to; empty if its value names none.
  std::string_view library(size_t index) const;

  /// The record of a symbol, given by name or as "#INDEX".
  size_t index_of(const std::string& symbol_name) const;
  /// The value for a library's name, a keyword or a number.
  uint16_t parse_binding(const std::string& text) const;

  /// Where record `index` is in the file, and how `value` is spelled there.
  uint64_t file_offset(size_t index) const { return offset_ + index * record_size; }
  std::string encode(Record value) const;

 private:
  static constexpr size_t record_size = sizeof(Elf64_Syminfo);

  Table(const elf::Image& image, const elf::Section& section);
  void read_libraries(const elf::Section& dynamic);

  elf::Image image_;
  uint64_t offset_;
  Bytes records_;
  Bytes symbols_;
  Bytes symbol_names_;
  /// By index in the dynamic section.
  std::vector<std::string_view> libraries_;
};

}  // namespace unspool::cli::syminfo
