#pragma once

#include <array>
#include <optional>
#include <utility>

#include "symbolize/names/plain_mangling.hpp"

namespace unspool::symbolize {

/// A compiler's way of numbering substitutions, by which a mangled name refers to its own earlier
/// parts. Compilers count differently what one may refer to, and a name does not say how.
enum class Dialect : uint8_t {
  clang,
  gcc,
  /// In a member's constraints, clang counts its class twice. Only the source tells that class from
  /// another instance of the same template.
  clang_with_own_class,
};
inline constexpr size_t dialect_count = 3;

/// Reads one name of the Itanium C++ ABI into a `PlainMangling`. Constraints, declarations of
/// template arguments and the marks of friends and of `this` parameters are left out. Takes linear
/// time. Signal-safe; needs a large stack.
class ManglingParser {
 public:
  struct Outcome {
    /// The most that can be written, if anything.
    std::optional<Detail> detail;
    /// What follows the name, such as ".cold".
    std::string_view suffix;
  };

  ManglingParser(std::string_view text, Dialect dialect, PlainMangling& out)
      : rest_(text), dialect_(dialect), out_(out) {}

  Outcome read_symbol();
  Outcome read_type_name();

  /// For each dialect, whether what has been read holds one of its peculiarities.
  std::array<bool, dialect_count> dialects_that_matter() const { return asked_about_; }

 private:
  using Range = PlainMangling::Range;

  static constexpr size_t max_depth = 1024;
  /// A name that is printed as three dots.
  static constexpr std::string_view ellipsis = "3...";

  /// What a substitution can stand for.
  struct Entity {
    enum class Kind : uint8_t { name, template_name, concept_name, module, reference, other_type };
    Kind kind = Kind::name;
    /// The function that a name is local to, which comes before the N of a nested name.
    Range scope{};
    /// Of a name, what is between N and E.
    Range body{};
    /// Its last identifier; empty for an operator or a constructor.
    std::string_view word{};

    bool is_name() const { return kind != Kind::reference && kind != Kind::other_type; }
  };
  using Kind = Entity::Kind;

  enum class Role : uint8_t { other, function, constraint };

  /// Fails the parse when it nests too deeply.
  class Level {
   public:
    explicit Level(ManglingParser& parser) : depth_(parser.depth_) {
      if (++depth_ > max_depth) parser.fail();
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    size_t& depth_;
  };

  // After a failure the input is empty, which ends every loop and recursion.
  void fail() {
    has_failed_ = true;
    rest_ = {};
  }
  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool at_one_of(std::string_view letters, size_t ahead = 0) const;
  bool at_digit(size_t ahead = 0) const { return peek(ahead) >= '0' && peek(ahead) <= '9'; }
  std::string_view take(size_t count);
  std::string_view take_all_of(std::string_view letters);
  bool skip(std::string_view text);
  /// `keep` and `expect` also add the text to the output.
  bool keep(std::string_view text);
  void expect(std::string_view text);
  void keep_number();
  /// Reads items up to and including `end`.
  void list(void (ManglingParser::*item)(), std::string_view end = "E");
  void leave_out(auto read) { out_.add_optional(Detail::full, "", read); }
  void leave_out_constraint(auto read) {
    const bool was_in_constraint = std::exchange(in_constraint_, true);
    leave_out(read);
    in_constraint_ = was_in_constraint;
  }
  bool is_in(Dialect dialect);
  Outcome outcome(std::optional<Detail> if_unfinished) const;

  void remember(const Entity& entity);
  Entity take_substitution();

  void encoding();
  bool name_and_signature();
  void signature();
  [[gnu::noinline]] void coroutine(std::string_view symbol);
  void special_name();
  void call_offset();
  Entity name(Role role = Role::other, bool is_local = false);
  bool first_prefix(const std::optional<Entity>& known);
  void remember_template(Entity entity, Role role, bool is_nested);
  Entity local_name(Role role);
  void module_name(PlainMangling::Position begin);
  std::string_view unqualified_name();
  void abi_tags();
  void source_name();
  void operator_name();
  void closure_name();
  void discriminator();

  void type();
  void value_type(bool may_be_reference);
  bool builtin_type();
  void named_type();
  void new_named_type();
  void compound_type();
  void constrained_auto();
  void bit_precise_type();
  bool unexpanded_pack();
  void function_type();
  void template_parameter();
  bool at_parameter_declaration() const;
  void parameter_declaration();
  void type_constraint();
  void requires_clause();
  void template_arguments();
  void template_argument();

  void expression();
  void elidable_expression();
  void operands(std::string_view pattern);
  void literal();
  void requirement();
  void qualified_unresolved_name();
  void unresolved_name();

  std::string_view rest_;
  Dialect dialect_;
  PlainMangling& out_;
  ScratchVector<Entity, 512> substitutions_;
  size_t depth_ = 0;
  /// The latest identifier read, or stood for by a substitution.
  std::string_view last_word_;
  size_t coroutine_bytes_ = 0;
  bool has_failed_ = false;
  /// A substitution made no sense, so others may stand for the wrong thing too.
  bool is_miscounted_ = false;
  bool in_constraint_ = false;
  std::array<bool, dialect_count> asked_about_{};
  /// The latest templates in the names of functions.
  std::array<std::string_view, 16> enclosing_templates_{};
  size_t enclosing_count_ = 0;
  /// In `operator T`, template arguments after T belong to the operator.
  bool in_conversion_ = false;
};

}  // namespace unspool::symbolize
