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

/// Prints the lines of a trace. Signal-safe.
class FrameLines {
 public:
  FrameLines(Writer& out, bool color) : out_(out), color_(color) {}

  /// Prints a second line if tail calls may be missing after it.
  void print_call(uint64_t number, const resolve::ShownCall& shown);

  /// Prints nothing at the end of a stack. `module` is that of the last frame, or null.
  void print_stop(unwind::StopReason stop, const process::Module* module);
  void print_stop(std::string_view problem);

 private:
  void print_notes(const resolve::ShownCall& shown);
  void print_sharers(const resolve::Additions& additions);
  bool is_first_mention(const process::Module& module);

  Writer& out_;
  bool color_;
  /// The latest modules whose build ID has been printed, by their end address.
  std::array<Address, 16> mentioned_{};
  size_t mentions_ = 0;
  bool has_explained_mangling_ = false;
};

}  // namespace unspool::report
