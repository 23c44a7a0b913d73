#pragma once

#include <span>
#include <string_view>

#include "base/scratch_vector.hpp"

namespace unspool::symbolize {

/// How much of a name is written. Each level leaves out more than the one before.
enum class Detail : uint8_t { full, no_expressions, no_signature, no_arguments };

/// A mangled C++ name that has neither substitutions nor recent additions to the grammar, so that
/// parts can be left out and any demangler reads it. It is kept as pieces that refer to earlier
/// ones, since written out it may be exponentially longer. Signal-safe; needs a large stack.
class PlainMangling {
 public:
  using Position = uint32_t;
  struct Range {
    Position begin = 0;
    Position end = 0;
  };

  Position position() const { return static_cast<Position>(pieces_.size()); }
  Range since(Position begin) const { return {begin, position()}; }

  /// `text` must outlive this.
  void add(std::string_view text) { push({.text = text}); }
  void repeat(Range earlier) { push({.repeated = earlier}); }

  /// From the level `dropped_at` on, `stand_in` is written for what `add_part` adds.
  void add_optional(Detail dropped_at, std::string_view stand_in, auto add_part) {
    const Position start = start_part(stand_in);
    add_part();
    end_part(start, dropped_at);
  }
  /// The same in two steps. A part that is not ended must have no stand-in, and is always written.
  Position start_part(std::string_view stand_in);
  void end_part(Position start, Detail dropped_at);

  /// Writes the name out in `buffer`, terminated; empty if it does not fit.
  std::string_view write(Detail detail, std::span<char> buffer);

 private:
  struct Piece {
    std::string_view text{};
    Range repeated{};
    /// Not zero if an optional part starts here.
    Position part_end = 0;
    Detail dropped_at{};
  };
  struct Progress;

  void push(const Piece& piece) { is_whole_ = is_whole_ && pieces_.push_back(piece); }
  bool write(Range range, size_t depth, Progress& progress);

  ScratchVector<Piece, 2048> pieces_;
  bool is_whole_ = true;
};

}  // namespace unspool::symbolize
