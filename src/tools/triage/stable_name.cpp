#include "tools/triage/stable_name.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/text/abridged_names.hpp"

namespace unspool::tools::triage {
namespace {

/// Not every dot starts one, since Go and Fortran have them within names.
constexpr std::string_view suffixes[] = {
    ".cold",   ".part.",       ".isra.",  ".constprop.", ".lto_priv.", ".localalias",   ".llvm.",
    ".__uniq", ".specialized", ".resume", ".actor",      "._omp_fn.",  ".omp_outlined", "@"};
constexpr std::string_view lambda_starts[] = {"{lambda",  "$_",       "'lambda",
                                              "{unnamed", "{closure", "{{closure"};
constexpr std::string_view lambda = "{lambda}";

std::string_view without_suffix(std::string_view name) {
  for (const std::string_view suffix : suffixes) name = first_chars(name, name.find(suffix));
  const size_t last = name.find_last_not_of("0123456789");
  return last != name.npos && name[last] == '.' && !name.ends_with('.') ? first_chars(name, last)
                                                                        : name;
}

/// Turns Rust's `<Cart as Drop>::drop` into `Cart::drop`, whose start would pass for arguments.
std::string without_trait(std::string_view name) {
  const size_t end = name.rfind(">::");
  if (!name.starts_with('<') || name.starts_with("<lambda") || end == name.npos)
    return std::string(name);
  const std::string_view type = drop_chars(first_chars(name, std::min(end, name.find(" as "))), 1);
  return std::string(type).append(drop_chars(name, end + 1));
}

bool is_rust_hash(std::string_view scope) {
  return scope.size() == 17 && scope.starts_with('h') &&
         scope.find_first_not_of("0123456789abcdef", 1) == scope.npos;
}

bool is_lambda(std::string_view scope) {
  return scope.empty() || std::ranges::any_of(lambda_starts, [&](std::string_view start) {
           return scope.starts_with(start);
         });
}

std::string_view take_scope(std::string_view& name) {
  const std::string_view scope = first_chars(name, name.find("::"));
  name = drop_chars(name, scope.size() + 2);
  return scope;
}

}  // namespace

std::string stable_name(std::string_view function) {
  FixedString<1024> bare;
  report::print_bare_name(bare, without_trait(function));
  std::string name;
  for (std::string_view rest = without_suffix(bare.view()); !rest.empty();) {
    const std::string_view scope = take_scope(rest);
    const bool is_lambda_call =
        name.ends_with(lambda) && (scope == "operator()" || scope == "_FUN" || scope == "__invoke");
    if (is_lambda_call || scope == "(anonymous namespace)" || is_rust_hash(scope)) continue;
    name.append(name.empty() ? "" : "::").append(is_lambda(scope) ? lambda : scope);
  }
  return name;
}

}  // namespace unspool::tools::triage
