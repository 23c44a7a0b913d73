#include "elf/notes.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool::elf {

Bytes NoteReader::padded(uint32_t size) {
  const Bytes bytes = reader_.bytes(size);
  const uint64_t padding = align_up(reader_.offset(), alignment_) - reader_.offset();
  reader_.skip(std::min<uint64_t>(padding, reader_.remaining()));
  return bytes;
}

std::optional<Note> NoteReader::next() {
  const uint32_t owner_size = reader_.u32();
  const uint32_t contents_size = reader_.u32();
  const uint32_t type = reader_.u32();
  std::string_view owner = as_text(padded(owner_size));
  const Bytes contents = padded(contents_size);
  if (!reader_.ok()) return std::nullopt;
  return Note{type, take_until(owner, '\0'), contents};
}

Bytes NoteReader::find(uint32_t type, std::string_view owner) {
  while (const auto note = next()) {
    if (note->type == type && note->owner == owner) return note->contents;
  }
  return {};
}

}  // namespace unspool::elf
