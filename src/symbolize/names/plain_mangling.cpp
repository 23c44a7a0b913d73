#include "symbolize/names/plain_mangling.hpp"

#include <algorithm>

namespace unspool::symbolize {
namespace {

constexpr size_t max_depth = 1024;
/// Pieces may be empty, so the buffer's size alone does not bound the time.
constexpr size_t max_steps = size_t{1} << 20;

}  // namespace

struct PlainMangling::Progress {
  Detail detail;
  std::span<char> room;
  size_t steps = 0;
};

PlainMangling::Position PlainMangling::start_part(std::string_view stand_in) {
  const Position start = position();
  add(stand_in);
  return start;
}

void PlainMangling::end_part(Position start, Detail dropped_at) {
  if (!is_whole_) return;
  pieces_.span()[start].part_end = position();
  pieces_.span()[start].dropped_at = dropped_at;
}

bool PlainMangling::write(Range range, size_t depth, Progress& progress) {
  if (depth > max_depth) return false;
  for (Position next = range.begin; next < range.end;) {
    if (++progress.steps > max_steps) return false;
    const Piece& piece = pieces_.span()[next++];
    if (piece.part_end != 0) {
      if (progress.detail < piece.dropped_at) continue;
      next = piece.part_end;
    }
    if (piece.text.size() >= progress.room.size()) return false;
    std::ranges::copy(piece.text, progress.room.begin());
    progress.room = progress.room.subspan(piece.text.size());
    if (!write(piece.repeated, depth + 1, progress)) return false;
  }
  return true;
}

std::string_view PlainMangling::write(Detail detail, std::span<char> buffer) {
  Progress progress{detail, buffer};
  if (!is_whole_ || !write(since(0), 0, progress)) return {};
  progress.room.front() = '\0';
  return {buffer.data(), buffer.size() - progress.room.size()};
}

}  // namespace unspool::symbolize
