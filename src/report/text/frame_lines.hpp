#pragma once

#include <array>

#include "base/writer.hpp"
#include "resolve/resolver.hpp"

namespace unspool::report {

/// What a piece of text is, which decides its colour.
enum class Style : uint8_t { alarm, strong, function, place, faint };

/// Colours what is written while it lives. Signal-safe.
class Styled {
 public:
  Styled(Writer& out, bool color, Style style);
  Styled(const Styled&) = delete;
  Styled& operator=(const Styled&) = delete;
  ~Styled();

  Writer& operator*() const { return out_; }
  Writer* operator->() const { return &out_; }

 private:
  Writer& out_;
  bool color_;
};

/// How the line of a call is written.
struct LineStyle {
  bool color = false;
  /// Whether names, and then paths, are cut down to keep it within `longest_line`. A raw frame's
  /// module, offset and build ID stay whole in any case.
  bool is_abridged = false;
  /// Whether source files go without their folders.
  bool has_base_names = false;
};

/// Prints the lines of a trace. Signal-safe.
class FrameLines {
 public:
  FrameLines(Writer& out, LineStyle style) : out_(out), style_(style) {}

  /// Prints a second line if tail calls may be missing after it.
  void print_call(uint64_t number, const resolve::ShownCall& shown);

  /// Prints nothing at the end of a stack. `module` is that of the last frame, or null.
  void print_stop(unwind::StopReason stop, const process::Module* module);
  void print_stop(std::string_view problem);

 private:
  /// What a line has besides the call's own facts.
  struct Line {
    uint64_t number;
    const resolve::ShownCall& shown;
    /// What is shown of the file's path.
    std::string_view file;
    bool is_file_cut = false;
    size_t name_width = 0;
    bool is_first_of_module = false;
    bool explains_mangling = false;
    bool tells_problem = false;
  };

  void fit(Line& line) const;
  static void print_start(Writer& out, const Line& line, bool color);
  void print_end(Writer& out, const Line& line, bool color) const;
  void print_notes(Writer& out, const Line& line) const;
  void print_sharers(Writer& out, const resolve::Additions& additions) const;
  bool is_first_mention(const process::Module& module);

  Writer& out_;
  LineStyle style_;
  /// The latest modules whose build ID has been printed, by their end address.
  std::array<Address, 16> mentioned_{};
  size_t mentions_ = 0;
  bool has_explained_mangling_ = false;
};

}  // namespace unspool::report
