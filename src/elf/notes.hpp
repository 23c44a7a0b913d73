#pragma once

#include <optional>
#include <string_view>

#include "base/byte_reader.hpp"

namespace unspool::elf {

struct Note {
  uint32_t type;
  std::string_view owner;
  Bytes contents;
};

/// Iterates over the notes of one segment or section. Signal-safe.
class NoteReader {
 public:
  NoteReader(Bytes notes, std::endian order, uint64_t alignment)
      : reader_(notes, order), alignment_(alignment == 8 ? 8 : 4) {}

  /// Nothing at the end, and at a note that is cut short.
  std::optional<Note> next();

 private:
  Bytes padded(uint32_t size);

  ByteReader reader_;
  uint64_t alignment_;
};

/// The contents of the GNU build ID note; empty if there is none. Signal-safe.
Bytes find_build_id(NoteReader notes);

}  // namespace unspool::elf
