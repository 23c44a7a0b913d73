#include "report/text/abridged_names.hpp"

#include <algorithm>

#include "base/arena.hpp"
#include "base/text.hpp"
#include "report/text/short_names.hpp"

namespace unspool::report {
namespace {

constexpr std::string_view anonymous = "(anonymous namespace)";
constexpr std::string_view operator_word = "operator";
/// Those that would pass for brackets, the longest first.
constexpr std::string_view bracket_operators[] = {"<<=", ">>=", "<=>", "->*", "()", "[]", "<<",
                                                  ">>",  "<=",  ">=",  "->",  "<",  ">"};

size_t length_of_word(std::string_view text) {
  const size_t length = leading_word(text).size();
  if (first_chars(text, length) != operator_word) return length;
  for (const std::string_view sign : bracket_operators) {
    if (drop_chars(text, length).starts_with(sign)) return length + sign.size();
  }
  return length;
}

/// Counts only brackets of the kind that `text` starts with, since an expression may leave a `<`
/// open.
size_t length_of_group(std::string_view text, char closer) {
  size_t depth = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] == text.front()) ++depth;
    if (text[index] == closer && --depth == 0) return index + 1;
  }
  return text.size();
}

/// Of anything but template arguments.
size_t length_of_plain_piece(std::string_view text) {
  if (text.starts_with('(')) return length_of_group(text, ')');
  if (text.starts_with('{')) return length_of_group(text, '}');
  if (text.starts_with('[')) return length_of_group(text, ']');
  return text.starts_with("->") ? 2 : std::max<size_t>(length_of_word(text), 1);
}

/// A `<` that is never closed is a comparison, and a piece by itself.
size_t length_of_template_arguments(std::string_view text) {
  // Each such one takes a pass over the rest.
  constexpr size_t most_unclosed = 8;
  size_t depth = 0;
  bool is_after_operand = false;
  for (size_t length = 0; length < text.size();) {
    const char first = text[length];
    if (first == '<' && !is_after_operand) ++depth;
    if (first == '>' && --depth == 0) return length + 1;
    is_after_operand = first == '(' || first == '{';
    length += length_of_plain_piece(drop_chars(text, length));
  }
  return depth <= most_unclosed ? 1 : text.size();
}

/// Takes a word, an operator's name, all that a bracket encloses, or else one character.
std::string_view take_piece(std::string_view& text) {
  const std::string_view piece =
      first_chars(text, text.starts_with('<') ? length_of_template_arguments(text)
                                              : length_of_plain_piece(text));
  text.remove_prefix(piece.size());
  return piece;
}

bool is_operator(std::string_view piece) { return leading_word(piece) == operator_word; }
bool is_parameters(std::string_view piece) { return piece.starts_with('(') && piece != anonymous; }

/// Whether what follows a space belongs to what came before it.
bool starts_with_suffix(std::string_view text) {
  const std::string_view word = leading_word(text);
  return word == "const" || word == "volatile" || text.starts_with('&') || text.starts_with('[');
}

std::string_view without_return_type(std::string_view name) {
  // Only a template's name has one.
  if (!contains(name, ">(") && !contains(name, ">[abi:")) return name;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view piece = take_piece(rest);
    if (is_operator(piece)) break;
    if (piece == " " && !starts_with_suffix(rest)) name = rest;
  }
  return name;
}

/// Writes a lambda's name without its parameters; false if the piece is something else.
bool print_lambda(Writer& out, std::string_view piece) {
  const size_t number = piece.rfind('#');
  if (!piece.starts_with("{lambda") || number == piece.npos) return false;
  out.text("{lambda").text(drop_chars(piece, number));
  return true;
}

/// How many brackets of each kind, one within another, keep their contents.
struct Depths {
  int templates;
  int parameters;
};

void print_to_depth(Writer& out, std::string_view text, Depths depths) {
  while (!text.empty()) {
    const std::string_view piece = take_piece(text);
    if (print_lambda(out, piece)) continue;
    const bool is_enclosed = (piece.starts_with('<') && piece.ends_with('>')) ||
                             (is_parameters(piece) && piece.ends_with(')'));
    if (piece.size() <= 2 || !is_enclosed) {
      out.text(piece);
      continue;
    }
    Depths inner = depths;
    out.character(piece.front());
    if (--(piece.starts_with('<') ? inner.templates : inner.parameters) >= 0) {
      print_to_depth(out, first_chars(drop_chars(piece, 1), piece.size() - 2), inner);
    } else {
      out.text("...");
    }
    out.character(piece.back());
  }
}

void print_scopes_and_name(Writer& out, std::string_view name) {
  bool is_after_parameters = false;
  for (name = without_return_type(name); !name.empty();) {
    const std::string_view piece = take_piece(name);
    is_after_parameters = is_parameters(piece) || (is_after_parameters && piece != ":");
    const bool is_bracket = piece.starts_with('<') || piece.starts_with('[');
    const bool is_before_bracket = piece == " " && name.find_first_of("<[") == 0;
    if (!is_after_parameters && !is_bracket && !is_before_bracket && !print_lambda(out, piece))
      out.text(piece);
  }
}

/// Drops outer scopes, and if that is not enough, the end.
void print_innermost_scopes(StringWriter& out, std::string_view name, size_t width) {
  constexpr std::string_view mark = "...";
  if (name.size() > width) {
    const size_t scope =
        std::min(name.find("::", name.size() - width + mark.size()), name.rfind("::"));
    if (scope != name.npos) out.text(mark);
    name = drop_chars(name, scope != name.npos ? scope : 0);
  }
  out.text(name);
  out.mark_if_cut();
}

}  // namespace

void print_abridged_name(Writer& out, std::string_view name, size_t width) {
  char buffer[256];
  width = std::min(width, sizeof buffer - 1);
  StringWriter abridged({buffer, width + 1});
  print_short_name(abridged, name);
  if (abridged.fits()) return void(out.text(abridged.view()));

  // An escape takes four bytes. Without memory, the name is merely cut.
  const size_t size = 4 * name.size() + 2;
  ScopedArena arena;
  if (const Result<std::span<char>> room = arena.array<char>(2 * size)) {
    StringWriter whole(room->first(size));
    print_short_name(whole, name);
    const std::string_view function = without_return_type(whole.view());
    for (const Depths depths : {Depths{2, 2}, Depths{1, 2}, Depths{0, 1}, Depths{0, 0}}) {
      abridged.clear();
      print_to_depth(abridged, function, depths);
      if (abridged.fits()) return void(out.text(abridged.view()));
    }
    StringWriter bare(room->last(size));
    print_scopes_and_name(bare, whole.view());
    abridged.clear();
    print_innermost_scopes(abridged, bare.view(), width);
  }
  abridged.mark_if_cut();
  out.text(abridged.view());
}

void print_bare_name(Writer& out, std::string_view name) {
  FixedString<512> bare;
  print_scopes_and_name(bare, name);
  bare.mark_if_cut();
  print_short_name(out, bare.view());
}

}  // namespace unspool::report
