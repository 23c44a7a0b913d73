#include "symbolize/names/function_names.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace unspool::symbolize {
namespace {

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// Removes a number, and returns it or something larger than the text.
size_t take_length(std::string_view& text) {
  size_t length = 0;
  for (; starts_with_digit(text) && length <= text.size(); text.remove_prefix(1))
    length = length * 10 + static_cast<size_t>(text[0] - '0');
  return length;
}

/// Whether the character lies in a name from the source, such as `readADC1`, which follows its
/// length.
bool is_in_identifier(std::string_view symbol, size_t index) {
  for (size_t at = 0; at + 1 < index;) {
    std::string_view rest = drop_chars(symbol, at);
    const size_t length = take_length(rest);
    at = length == 0 ? at + 1 : symbol.size() - rest.size() + length;
    if (at > index) return true;
  }
  return false;
}

/// Whether this may be the digit of a constructor or destructor. Not D0, which also frees the
/// object.
bool is_variant_digit(std::string_view symbol, size_t index) {
  return index > 2 && symbol.starts_with("_Z") &&
         (symbol[index - 1] == 'C' || symbol[index - 1] == 'D') && symbol[index] >= '1' &&
         symbol[index] <= '5' && index + 1 < symbol.size() &&
         (symbol[index + 1] == 'E' || symbol[index + 1] == 'I' || symbol[index + 1] == 'B') &&
         !is_in_identifier(symbol, index);
}

}  // namespace

std::string_view base_symbol(std::string_view symbol) {
  symbol = first_chars(symbol, symbol.find('@'));
  // Rust's first mangling has dots of its own, before its hash.
  const size_t hash = symbol.starts_with("_ZN") && symbol.find('.') != std::string_view::npos
                          ? symbol.rfind("17h")
                          : std::string_view::npos;
  return first_chars(symbol, symbol.find('.', hash == std::string_view::npos ? 1 : hash));
}

std::string_view bare_identifier(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return {};
  std::string_view rest = drop_chars(symbol, 2);
  const bool is_nested = rest.starts_with('N');
  std::string_view identifier;
  do {
    // Qualifiers, and the mark of internal linkage.
    rest = drop_chars(rest, rest.find_first_not_of("NKVROL"));
    const size_t length = take_length(rest);
    if (length == 0) break;
    identifier = first_chars(rest, length);
    rest = drop_chars(rest, length);
  } while (is_nested);
  return identifier;
}

bool are_one_function(std::string_view one, std::string_view other) {
  one = base_symbol(one);
  other = base_symbol(other);
  if (one.size() != other.size()) return false;
  const auto at = static_cast<size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  if (at == one.size()) return true;
  return is_variant_digit(one, at) && is_variant_digit(other, at) &&
         drop_chars(one, at + 1) == drop_chars(other, at + 1);
}

uint64_t hash_function_name(std::string_view symbol) {
  symbol = base_symbol(symbol);
  uint64_t hash = 0;
  for (size_t index = 0; index < symbol.size(); ++index)
    hash = mix(hash ^ (is_variant_digit(symbol, index) ? 1U : static_cast<uint8_t>(symbol[index])));
  return hash;
}

bool is_destructor(std::string_view symbol) {
  symbol = base_symbol(symbol);
  return symbol.ends_with("D1Ev") || symbol.ends_with("D2Ev");
}

bool is_linker_stub(std::string_view symbol) {
  return symbol.starts_with("_dl_runtime_") || symbol.starts_with("__AArch64") ||
         symbol.starts_with("__x86_indirect_thunk") || symbol.starts_with("__llvm_retpoline") ||
         symbol == "_PROCEDURE_LINKAGE_TABLE_" || symbol.ends_with("_veneer") ||
         symbol.ends_with("$plt") || symbol.ends_with("$pltgot") || symbol.ends_with("$thunk");
}

}  // namespace unspool::symbolize
