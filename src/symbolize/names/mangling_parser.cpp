// Names and types. Expressions are in mangling_expressions.cpp.

#include "symbolize/names/mangling_parser.hpp"

#include <utility>

#include "base/text.hpp"
#include "symbolize/names/coroutine_names.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::symbolize {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view base36_digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view lower_case = "abcdefghijklmnopqrstuvwxyz";

/// Saturates far above any valid length or index.
size_t value_of(std::string_view number, size_t base) {
  size_t value = 0;
  for (const char digit : number) {
    value = std::min<size_t>(value * base + base36_digits.find(digit), UINT32_MAX);
  }
  return value;
}

}  // namespace

ManglingParser::Outcome ManglingParser::read_symbol() {
  expect("_Z");
  if (at_one_of("TG")) {
    special_name();
    return outcome(std::nullopt);
  }
  return name_and_signature() ? outcome(Detail::no_signature) : Outcome();
}

ManglingParser::Outcome ManglingParser::read_type_name() {
  type();
  return rest_.empty() ? outcome(std::nullopt) : Outcome();
}

ManglingParser::Outcome ManglingParser::outcome(std::optional<Detail> if_unfinished) const {
  const bool is_finished = !has_failed_ && (rest_.empty() || at_one_of(".@"));
  Outcome result = is_finished ? Outcome{Detail::full, rest_} : Outcome{if_unfinished, {}};
  if (result.detail && is_miscounted_) result.detail = Detail::no_arguments;
  return result;
}

bool ManglingParser::at_one_of(std::string_view letters, size_t ahead) const {
  return letters.find(peek(ahead)) != std::string_view::npos;
}

std::string_view ManglingParser::take(size_t count) {
  if (count > rest_.size()) fail();
  const std::string_view taken = first_chars(rest_, count);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string_view ManglingParser::take_all_of(std::string_view letters) {
  return take(std::min(rest_.find_first_not_of(letters), rest_.size()));
}

bool ManglingParser::skip(std::string_view text) {
  if (!rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

bool ManglingParser::keep(std::string_view text) {
  if (!skip(text)) return false;
  out_.add(text);
  return true;
}

void ManglingParser::expect(std::string_view text) {
  if (!keep(text)) fail();
}

void ManglingParser::keep_number() {
  keep("n");
  out_.add(take_all_of(digits));
}

void ManglingParser::list(void (ManglingParser::*item)(), std::string_view end) {
  while (!has_failed_ && !keep(end)) (this->*item)();
}

bool ManglingParser::is_in(Dialect dialect) {
  asked_about_[static_cast<size_t>(dialect)] = true;
  return dialect_ == dialect;
}

void ManglingParser::remember(const Entity& entity) {
  if (!substitutions_.push_back(entity)) fail();
}

ManglingParser::Entity ManglingParser::take_substitution() {
  take(1);
  const std::string_view number = take_all_of(base36_digits);
  const size_t index = number.empty() ? 0 : value_of(number, 36) + 1;
  if (!skip("_")) fail();
  if (index < substitutions_.size()) {
    last_word_ = substitutions_.span()[index].word;
    return substitutions_.span()[index];
  }
  is_miscounted_ = true;
  out_.add("?");  // Cannot be demangled.
  return {};
}

void ManglingParser::encoding() {
  const Level level(*this);
  if (at_one_of("TG")) return special_name();
  name_and_signature();
  take(leading_coroutine_suffix(rest_).size());
}

/// Returns whether at least the name has been read.
bool ManglingParser::name_and_signature() {
  const auto start = out_.start_part("");
  name(Role::function);
  if (has_failed_) return false;
  last_word_ = {};
  signature();
  const std::string_view symbol = coroutine_of_frame(last_word_);
  if (has_failed_ || symbol.empty()) return true;
  out_.end_part(start, Detail::full);
  coroutine(symbol);
  return !has_failed_;
}

/// Reads the user's function, whose symbol has substitutions of its own.
void ManglingParser::coroutine(std::string_view symbol) {
  constexpr size_t levels_for_a_parser = 128;  // It takes as much stack as these would.
  coroutine_bytes_ += symbol.size();
  if (!is_in(Dialect::gcc) || coroutine_bytes_ > max_mangled_size) return fail();
  ManglingParser inner(drop_chars(symbol, 2), dialect_, out_);
  inner.depth_ = depth_ + levels_for_a_parser;
  inner.coroutine_bytes_ = coroutine_bytes_;
  inner.encoding();
  coroutine_bytes_ = inner.coroutine_bytes_;
  is_miscounted_ |= inner.is_miscounted_;
  if (inner.has_failed_ || !inner.rest_.empty()) fail();
  last_word_ = {};
}

void ManglingParser::signature() {
  out_.add_optional(Detail::no_signature, "", [this] {
    if (skip("Ua9enable_if")) leave_out([this] { template_arguments(); });
    while (!rest_.empty() && !at_one_of("EQ.@")) value_type(true);
    requires_clause();
  });
}

void ManglingParser::special_name() {
  if (keep("TV") || keep("TT") || keep("TI") || keep("TS")) {
    type();
  } else if (keep("TH") || keep("TW") || keep("GV")) {
    name();
  } else if (keep("TA")) {
    template_argument();
  } else if (keep("TC")) {
    type();
    keep_number();
    expect("_");
    type();
  } else if (keep("GTt") || keep("GTn") || keep("GA")) {
    encoding();
  } else {
    expect("T");
    if (keep("c")) call_offset();
    call_offset();
    encoding();
  }
}

void ManglingParser::call_offset() {
  if (keep("v")) {
    keep_number();
    expect("_");
  } else {
    expect("h");
  }
  keep_number();
  expect("_");
}

/// Writes every name as a nested one, so that a substitution can be put in front of any.
/// Remembers each prefix, but not the whole.
ManglingParser::Entity ManglingParser::name(Role role, bool is_local) {
  const Level level(*this);
  if (peek() == 'Z') return local_name(role);
  const bool is_nested = skip("N");
  if (is_nested) skip("H");  // The first parameter is `this`.
  const std::string_view qualifiers = is_nested ? take_all_of("rVKRO") : "";

  std::optional<Entity> known;
  if (peek() == 'S' && !at_one_of(lower_case, 1)) known = take_substitution();
  Entity entity;
  if (known) entity.word = known->word;
  if (known && !is_local) entity.scope = known->scope;
  out_.repeat(entity.scope);
  out_.add("N");
  out_.add(qualifiers);

  const auto begin = out_.position();
  bool is_new = !known && peek() == 'T';
  bool has_name = first_prefix(known);
  for (bool has_arguments = false; !has_failed_;) {
    const bool at_arguments = has_name && !has_arguments && peek() == 'I';
    if (has_name && !at_arguments && (!is_nested || skip("E"))) break;
    entity.body = out_.since(begin);
    if (at_arguments) {
      if (is_new) remember_template(entity, role, is_nested);
      template_arguments();
    } else {
      if (is_new) remember(entity);
      skip("M");  // The variable before it is initialized by the lambda after it.
      module_name(known && !has_name ? begin : out_.position());
      entity.word = unqualified_name();
    }
    has_arguments = at_arguments;
    has_name = is_new = true;
  }
  entity.body = out_.since(begin);
  out_.add("E");
  return entity;
}

/// Reads what only the start of a name can be. Returns whether that is a name by itself.
bool ManglingParser::first_prefix(const std::optional<Entity>& known) {
  if (known) {
    out_.repeat(known->body);
    return known->kind != Kind::module;
  }
  if (keep("St")) return false;
  if (peek() == 'S') {
    out_.add(take(2));
  } else if (peek() == 'T') {
    template_parameter();
  } else if (peek() == 'D' && at_one_of("tTy", 1)) {
    type();
  } else {
    return false;
  }
  return true;
}

void ManglingParser::remember_template(Entity entity, Role role, bool is_nested) {
  if (role == Role::function) {
    enclosing_templates_[enclosing_count_++ % enclosing_templates_.size()] = entity.word;
  }
  entity.kind = role == Role::constraint ? Kind::concept_name : Kind::template_name;
  if (role != Role::constraint || !is_in(Dialect::gcc)) {
    remember(entity);
  } else if (is_nested) {
    fail();  // gcc puts the arguments after the E.
  }
}

ManglingParser::Entity ManglingParser::local_name(Role role) {
  const auto begin = out_.position();
  expect("Z");
  encoding();
  expect("E");
  if (peek() == 'd' && (peek(1) == '_' || at_digit(1))) {  // In a default argument.
    expect("d");
    keep_number();
    expect("_");
  }
  const auto scope_end = out_.position();
  Entity entity;
  if (peek() == 's' && !at_one_of(lower_case, 1)) {
    expect("s");
  } else {
    entity = name(role, true);
  }
  entity.scope = {begin, std::max(scope_end, entity.scope.end)};
  discriminator();
  return entity;
}

/// The name may have begun already, with a substitution.
void ManglingParser::module_name(PlainMangling::Position begin) {
  if (peek() == 'S') {
    const Entity known = take_substitution();
    if (known.kind != Kind::module) fail();
    out_.repeat(known.body);
  }
  while (keep("W")) {
    keep("P");
    source_name();
    remember({Kind::module, {}, out_.since(begin)});
  }
}

/// Returns the identifier, if it is one.
std::string_view ManglingParser::unqualified_name() {
  std::string_view word;
  skip("F");  // A friend, which is named as a member.
  const bool is_internal = skip("L");
  const bool has_no_result = peek() == 'C' || rest_.starts_with("cv");
  if (at_digit()) {
    source_name();
    word = last_word_;
    if (is_internal) discriminator();
  } else if (skip("CI")) {  // An inherited constructor, and the class that it is from.
    out_.add("C");
    out_.add(take(1));
    leave_out([this] { is_in(Dialect::gcc) ? type() : static_cast<void>(name()); });
  } else if (at_one_of("CD") && at_digit(1)) {
    out_.add(take(2));
  } else if (keep("DC")) {
    list(&ManglingParser::source_name);
  } else if (keep("Ut")) {
    keep_number();
    expect("_");
  } else if (keep("Ul")) {
    closure_name();
  } else {
    operator_name();
  }
  // With an ABI tag on a constructor, libiberty would take its first parameter for its result.
  has_no_result ? leave_out([this] { abi_tags(); }) : abi_tags();
  return word;
}

void ManglingParser::abi_tags() {
  while (keep("B")) source_name();
}

void ManglingParser::source_name() {
  const std::string_view length = take_all_of(digits);
  if (length.empty()) fail();
  last_word_ = take(value_of(length, 10));
  out_.add(length);
  out_.add(last_word_);
}

void ManglingParser::closure_name() {
  out_.add_optional(Detail::no_arguments, "z", [this] {
    while (at_parameter_declaration()) parameter_declaration();
    requires_clause();
    while (!rest_.empty() && !at_one_of("EQ")) type();
    requires_clause();
  });
  expect("E");
  keep_number();
  expect("_");
}

/// Tells apart equal names in one function, and is never printed.
void ManglingParser::discriminator() {
  if (peek() == '_' && at_digit(1)) {
    take(2);
  } else if (rest_.starts_with("__") && at_digit(2)) {
    take(2);
    take_all_of(digits);
    if (!skip("_")) fail();
  }
}

void ManglingParser::type() {
  const Level level(*this);
  if (has_failed_ || builtin_type()) return;
  if (at_digit() || at_one_of("NZSWL") || (peek() == 'U' && at_one_of("lt", 1))) {
    return named_type();
  }
  if (skip("Ts") || skip("Tu") || skip("Te")) return named_type();  // struct, union, enum
  const auto begin = out_.position();
  const Kind kind = at_one_of("RO") ? Kind::reference : Kind::other_type;
  compound_type();
  remember({kind, {}, out_.since(begin), last_word_});
}

/// The type of a parameter, or behind a pointer. Where a substitution gives what cannot be that,
/// the dialect is the wrong one.
void ManglingParser::value_type(bool may_be_reference) {
  if (peek() == 'S' && !at_one_of(lower_case, 1)) {
    const std::string_view start = rest_;
    const Kind kind = take_substitution().kind;
    is_miscounted_ |= kind == Kind::template_name && peek() != 'I' && !in_constraint_;
    is_miscounted_ |= kind == Kind::reference && !may_be_reference;
    if (!has_failed_) rest_ = start;
  }
  type();
}

/// Reads one of the types that no substitution refers to.
bool ManglingParser::builtin_type() {
  if (at_one_of("abcdefghijlmnostvwxyz")) {
    out_.add(take(1));
  } else if (peek() == 'D' && at_one_of("acdefhinsu", 1)) {
    out_.add(take(2));
  } else if (keep("DF")) {
    keep_number();
    out_.add(take(1));
  } else if (peek() == 'D' && at_one_of("kK", 1)) {
    constrained_auto();
  } else {
    return false;
  }
  return true;
}

void ManglingParser::constrained_auto() {
  out_.add(take(2) == "Dk" ? "Da" : "Dc");
  type_constraint();
}

void ManglingParser::named_type() {
  if (peek() != 'S' || peek(1) == 't') return new_named_type();
  if (at_one_of(lower_case, 1)) {  // An abbreviation, such as Ss for std::string.
    return peek(2) == 'I' ? new_named_type() : out_.add(take(2));
  }
  const std::string_view start = rest_;
  const Entity known = take_substitution();
  is_miscounted_ |= known.kind == Kind::concept_name;
  const bool takes_arguments = known.kind == Kind::template_name || !in_conversion_;
  if (known.kind == Kind::module || (peek() == 'I' && takes_arguments)) {
    rest_ = start;
    new_named_type();
  } else if (!known.is_name()) {
    out_.repeat(known.body);
  } else {
    out_.repeat(known.scope);
    out_.add("N");
    out_.repeat(known.body);
    out_.add("E");
  }
}

void ManglingParser::new_named_type() {
  const Entity entity = name();
  remember(entity);
  if (in_constraint_ && !entity.word.empty() &&
      std::ranges::find(enclosing_templates_, entity.word) != enclosing_templates_.end() &&
      is_in(Dialect::clang_with_own_class)) {
    remember(entity);
  }
}

void ManglingParser::compound_type() {
  const auto begin = out_.position();
  const auto at_function = [this] {
    return peek() == 'F' || (peek() == 'D' && at_one_of("oOwx", 1));
  };
  if (at_one_of("PROCG")) {
    out_.add(take(1));
    value_type(false);
  } else if (at_one_of("rVKU")) {
    while (keep("U")) {
      source_name();
      if (peek() == 'I') template_arguments();
    }
    out_.add(take_all_of("rVK"));
    at_function() ? function_type() : value_type(false);
  } else if (at_function()) {
    function_type();
  } else if (peek() == 'T') {
    template_parameter();
    if (peek() != 'I' || in_conversion_) return;
    remember({Kind::other_type, {}, out_.since(begin)});
    template_arguments();
  } else if (keep("Dp")) {
    type();
  } else if (keep("M")) {
    operands("tt");
  } else if (keep("Dv_") || keep("Dv") || keep("A")) {
    at_digit() || peek() == '_' ? keep_number() : elidable_expression();
    operands("_t");
  } else if (keep("Dt") || keep("DT")) {
    elidable_expression();
    expect("E");
  } else if (keep("Dy")) {
    operands("te");
  } else if (peek() == 'D' && at_one_of("BU", 1)) {
    bit_precise_type();
  } else if (skip("u")) {  // A compiler's own, such as __decay(T).
    out_.add("N");
    source_name();
    if (peek() == 'I') template_arguments();
    out_.add("E");
  } else if (!unexpanded_pack()) {
    fail();
  }
}

/// Written as a class of that name.
void ManglingParser::bit_precise_type() {
  const std::string_view word = take(2) == "DB" ? "_BitInt(" : "unsigned _BitInt(";
  std::string_view width = take_all_of(digits);
  if (width.empty()) {
    leave_out([this] { expression(); });
    width = "...";
  }
  const size_t length = word.size() + width.size() + 1;
  if (length >= 100 || !skip("_")) return fail();
  const std::string_view parts[] = {
      "N", {&digits[length / 10], 1}, {&digits[length % 10], 1}, word, width, ")E"};
  for (const std::string_view part : parts) out_.add(part);
}

/// clang writes this where it has no mangling for a pack.
bool ManglingParser::unexpanded_pack() {
  if (!skip("_SUBSTPACK_") && !skip("_SUBSTBUILTINPACK_")) return false;
  out_.add(ellipsis);
  return true;
}

void ManglingParser::function_type() {
  if (keep("DO")) {
    elidable_expression();
    expect("E");
  } else if (keep("Dw")) {
    list(&ManglingParser::type);
  } else {
    keep("Do");
  }
  keep("Dx");
  expect("F");
  keep("Y");
  while (!has_failed_ && !keep("E") && !keep("RE") && !keep("OE")) type();
}

void ManglingParser::template_parameter() {
  if (skip("TL")) {
    // Outside of constraints, only a lambda within a template has parameters of a further level.
    leave_out([this] { operands("#_#_"); });
    out_.add("4auto");
  } else {
    expect("T");
    operands("#_");
  }
}

bool ManglingParser::at_parameter_declaration() const {
  return peek() == 'T' && at_one_of("ykntp", 1);
}

void ManglingParser::parameter_declaration() {
  const Level level(*this);
  if (skip("Tk")) {
    out_.add("Ty");
    type_constraint();
  } else if (keep("Tn")) {
    type();
  } else if (keep("Tt")) {
    while (at_parameter_declaration()) parameter_declaration();
    requires_clause();
    expect("E");
  } else if (keep("Tp")) {
    parameter_declaration();
  } else {
    expect("Ty");
  }
}

void ManglingParser::type_constraint() {
  leave_out_constraint([this] {
    name(Role::constraint);
    if (peek() == 'I') is_in(Dialect::gcc) ? template_arguments() : fail();
  });
}

void ManglingParser::requires_clause() {
  if (skip("Q")) leave_out_constraint([this] { expression(); });
}

void ManglingParser::template_arguments() {
  const bool was_in_conversion = std::exchange(in_conversion_, false);
  expect("I");
  out_.add_optional(Detail::no_arguments, "z", [this] {
    while (!rest_.empty() && !at_one_of("EQ")) template_argument();
    requires_clause();
  });
  expect("E");
  in_conversion_ = was_in_conversion;
}

void ManglingParser::template_argument() {
  const Level level(*this);
  if (at_parameter_declaration()) leave_out([this] { parameter_declaration(); });
  if (keep("X")) {
    elidable_expression();
    expect("E");
  } else if (keep("J")) {
    list(&ManglingParser::template_argument);
  } else if (peek() == 'L') {
    literal();
  } else {
    type();
  }
}

}  // namespace unspool::symbolize
