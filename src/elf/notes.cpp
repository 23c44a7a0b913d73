#include "elf/notes.hpp"

#include <elf.h>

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

Bytes find_build_id(NoteReader notes) {
  while (const auto note = notes.next()) {
    if (note->type == NT_GNU_BUILD_ID && note->owner == "GNU") return note->contents;
  }
  return {};
}

}  // namespace unspool::elf
