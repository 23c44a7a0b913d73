#include "symbolize/names/function_names.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool::symbolize {
namespace {

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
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
    size_t length = 0;
    for (; starts_with_digit(rest) && length <= symbol.size(); rest.remove_prefix(1))
      length = length * 10 + static_cast<size_t>(rest[0] - '0');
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
  const auto is_variant = [at](std::string_view name) {
    // Not D0, which also frees the object.
    return name.starts_with("_Z") && (name[at - 1] == 'C' || name[at - 1] == 'D') &&
           name[at] >= '1' && name[at] <= '5';
  };
  return at > 2 && is_variant(one) && is_variant(other) &&
         drop_chars(one, at + 1) == drop_chars(other, at + 1);
}

bool is_linker_stub(std::string_view symbol) {
  return symbol.starts_with("_dl_runtime_") || symbol.starts_with("__AArch64") ||
         symbol.starts_with("__x86_indirect_thunk") || symbol.starts_with("__llvm_retpoline") ||
         symbol == "_PROCEDURE_LINKAGE_TABLE_" || symbol.ends_with("_veneer") ||
         symbol.ends_with("$plt") || symbol.ends_with("$pltgot") || symbol.ends_with("$thunk");
}

}  // namespace unspool::symbolize
