#pragma once

#include <array>

#include "base/page_vector.hpp"
#include "base/writer.hpp"
#include "resolve/resolver.hpp"

namespace unspool::report {

/// Stands one line in for each run of calls in the standard library or system headers. It sees a
/// stack's native calls twice, innermost first: to `plan`, and then to `take`. Without memory it
/// folds nothing. Signal-safe.
class LibraryFolds {
 public:
  /// `hint` ends each line, and may be empty.
  LibraryFolds(Writer& out, std::string_view hint) : out_(out), hint_(hint) {}

  void plan(const resolve::ShownCall& shown);
  /// Says that another kind of line comes here, or that the stack ends.
  void plan_break();

  /// Returns whether the call is folded, and prints the line after the last call of a run. A call
  /// that is not wanted is neither counted nor named.
  bool take(const resolve::ShownCall& shown, bool is_wanted = true);

 private:
  /// Counts calls from the innermost.
  struct Fold {
    size_t first = 0;
    size_t end = 0;
  };
  struct Subject {
    std::array<char, 40> text;
    size_t size;

    std::string_view view() const { return {text.data(), size}; }
  };

  void note(const resolve::ShownCall& shown);
  void put_first(std::string_view subject);
  void print_line();

  Writer& out_;
  std::string_view hint_;
  PageVector<Fold> folds_;
  Fold open_;
  size_t planned_ = 0;
  size_t taken_ = 0;
  size_t next_fold_ = 0;

  /// What the next line will say.
  struct {
    uint64_t count = 0;
    bool has_standard_library = false;
    bool has_system_headers = false;
    /// The outermost first.
    std::array<Subject, 3> subjects{};
    /// The member of the first of those that the outermost call is, or else that call's file.
    FixedString<40> member;
    FixedString<40> file;
  } line_;
};

}  // namespace unspool::report
