// The part of ManglingParser that reads expressions. Most are in constraints, and are read only to
// find their end and the types in them, which later substitutions count and refer to.

#include <utility>

#include "base/text.hpp"
#include "symbolize/names/mangling_parser.hpp"

namespace unspool::symbolize {
namespace {

struct Form {
  /// Two letters each, and a space between.
  std::string_view codes;
  /// As `ManglingParser::operands` takes them.
  std::string_view operands;
};

constexpr Form forms[] = {
    {"tr", ""},
    {"ad aw az co da de dl gs mm ng nt nx pp ps sp sz sZ te tw", "e"},
    {"aa an aN aS cm ds dt dv dV dx eo eO eq ge gt ix le ls lS lt mi mI ml mL", "ee"},
    {"ne oo or oR pl pL pm pt rm rM rs rS ss sy", "ee"},
    {"dX qu", "eee"},
    {"at st ti", "t"},
    {"cc dc rc sc", "te"},
    {"cl cp il", "*"},
    {"tl", "t*"},
    {"di", "se"},
    {"fl fr", "oe"},
    {"fL fR", "oee"},
    {"sP", "a"},
    {"mc", "te#E"},
    {"rq", "r"},
};

const Form* form_of(std::string_view code) {
  for (const Form& form : forms) {
    for (std::string_view codes = form.codes; !codes.empty();) {
      if (take_until(codes, ' ') == code) return &form;
    }
  }
  return nullptr;
}

}  // namespace

/// A letter of `pattern` that is none of these stands for itself.
void ManglingParser::operands(std::string_view pattern) {
  for (const char& letter : pattern) {
    switch (letter) {
      case 'e':
        expression();
        break;
      case 't':
        type();
        break;
      case 's':
        source_name();
        break;
      case 'o':
        operator_name();
        break;
      case '#':
        keep_number();
        break;
      case '*':
        list(&ManglingParser::expression);
        break;
      case 'a':
        list(&ManglingParser::template_argument);
        break;
      case 'r':
        list(&ManglingParser::requirement);
        break;
      default:
        expect({&letter, 1});
    }
  }
}

void ManglingParser::elidable_expression() {
  out_.add_optional(Detail::no_expressions, ellipsis, [this] { expression(); });
}

void ManglingParser::expression() {
  const Level level(*this);
  if (has_failed_ || keep("fpT") || unexpanded_pack()) return;
  if (peek() == 'L') {
    literal();
  } else if (peek() == 'T') {
    template_parameter();
    if (peek() == 'I') template_arguments();
  } else if (rest_.starts_with("fp") || (rest_.starts_with("fL") && at_digit(2))) {
    // A function's parameter. Nothing prints its level or its qualifiers.
    leave_out([this] { operands(keep("fL") ? "#p" : "fp"); });
    out_.add("fp");
    take_all_of("rVK");
    operands("#_");
  } else if (keep("sr")) {
    qualified_unresolved_name();
  } else if (keep("cv")) {
    type();
    operands(keep("_") ? "*" : "e");
  } else if (keep("nw") || keep("na")) {
    list(&ManglingParser::expression, "_");
    type();
    operands(keep("pi") || keep("il") ? "*" : "E");
  } else if (keep("so")) {
    operands("te#");
    while (keep("_")) keep_number();
    keep("p");
    expect("E");
  } else if (keep("rQ")) {
    list(&ManglingParser::type, "_");
    operands("r");
  } else if (keep("u")) {
    operands("sa");
  } else if (keep("pp_") || keep("mm_")) {
    expression();
  } else if (const Form* form = form_of(first_chars(rest_, 2))) {
    out_.add(take(2));
    operands(form->operands);
  } else {
    unresolved_name();
  }
}

void ManglingParser::operator_name() {
  if (keep("cv")) {
    const bool was_in_conversion = std::exchange(in_conversion_, true);
    type();
    in_conversion_ = was_in_conversion;
  } else if (keep("li")) {
    source_name();
  } else if (form_of(first_chars(rest_, 2)) != nullptr) {
    out_.add(take(2));
  } else if (!keep("nw") && !keep("na")) {
    fail();
  }
}

void ManglingParser::literal() {
  expect("L");
  if (keep("_Z")) {
    encoding();
  } else {
    type();
    out_.add(take_all_of("0123456789abcdefn_"));
  }
  expect("E");
}

void ManglingParser::requirement() {
  if (keep("T")) return type();
  if (keep("Q")) return expression();
  operands("Xe");
  keep("N");
  if (keep("R")) type_constraint();
}

/// gcc writes the scope of `a::b::c` as a type. clang writes the words, which are not remembered.
void ManglingParser::qualified_unresolved_name() {
  if ((at_digit() || peek() == 'N') && !is_in(Dialect::gcc)) {
    out_.add("N");
    if (skip("N")) type();
    list(&ManglingParser::unresolved_name);
  } else {
    type();
  }
  unresolved_name();
}

void ManglingParser::unresolved_name() {
  if (keep("dn") && !at_digit()) return type();
  keep("on") ? operator_name() : source_name();
  abi_tags();
  if (peek() == 'I') template_arguments();
}

}  // namespace unspool::symbolize
