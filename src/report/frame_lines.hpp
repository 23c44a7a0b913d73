#pragma once

#include <array>

#include "base/writer.hpp"
#include "process/module.hpp"
#include "symbolize/call.hpp"
#include "unwind/trace.hpp"

namespace unspool::report {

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

/// Prints the lines of a trace. `module` is null for an address in none. Signal-safe.
class FrameLines {
 public:
  FrameLines(Writer& out, bool color) : out_(out), color_(color) {}

  void print_frame(uint64_t number, const unwind::TraceEntry& entry, const process::Module* module,
                   const symbolize::Call& frame);

  /// Prints nothing at the end of a stack. `module` is that of the last frame.
  void print_stop(unwind::StopReason stop, const process::Module* module);
  void print_stop(std::string_view problem);

 private:
  void print_notes(const unwind::TraceEntry& entry, const process::Module* module,
                   const symbolize::Call& frame);
  bool is_first_mention(const process::Module& module);

  Writer& out_;
  bool color_;
  /// The latest modules whose build ID has been printed, by their end address.
  std::array<Address, 16> mentioned_{};
  size_t mentions_ = 0;
};

}  // namespace unspool::report
