#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "symbolize/binary.hpp"

namespace unspool::cli {

/// One address that the user has asked about.
struct Query {
  /// What -a prints.
  uint64_t shown = 0;
  /// Nothing if the text names no place in the file.
  std::optional<FileAddress> address;
};

/// Reads addresses as people type them: hexadecimal with or without 0x, or `symbol[+offset]`.
class QueryParser {
 public:
  /// With a `section`, numbers are offsets in it. Throws `Failure` if there is no such section.
  QueryParser(symbolize::Binary& binary, const std::string& section);

  /// Warns of text that is neither a number nor a known symbol.
  Query parse(std::string_view text);

 private:
  using Symbols = std::unordered_map<std::string_view, FileAddress>;

  Query from_number(uint64_t number) const;
  std::optional<Query> from_symbol(std::string_view text);
  std::optional<FileAddress> find_symbol(std::string_view name);

  symbolize::Binary& binary_;
  std::optional<AddressRange> section_;
  std::optional<Symbols> symbols_;
  std::optional<Symbols> demangled_symbols_;
  ScopedArena names_;
};

}  // namespace unspool::cli
