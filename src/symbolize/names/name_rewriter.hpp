#pragma once

#include "symbolize/names/demangle.hpp"
#include "symbolize/names/mangling_parser.hpp"

namespace unspool::symbolize {

/// What a mangled name is the name of.
enum class Subject : uint8_t { symbol, type };

/// Turns a mangled C++ name into a `PlainMangling`, whichever compiler wrote it. Signal-safe; needs
/// a large stack.
class NameRewriter {
 public:
  /// `name` must outlive this.
  NameRewriter(std::string_view name, Subject subject);

  /// The rewritten name, still mangled. Terminated, and valid until the next call. Empty if the
  /// name was not read in such detail, if dialects that fit it equally well disagree, or past
  /// `max_mangled_size`.
  std::string_view write(Detail detail);

  /// What follows the name, such as ".cold".
  std::string_view suffix() const { return best_.suffix; }

 private:
  /// The name as one dialect reads it.
  struct Reading {
    PlainMangling plain;
    std::optional<Detail> detail;
  };

  Reading readings_[dialect_count];
  ManglingParser::Outcome best_;
  char text_[max_mangled_size];
  char other_text_[max_mangled_size];
};

}  // namespace unspool::symbolize
