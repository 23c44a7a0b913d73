#pragma once

#include <elf.h>

#include <optional>
#include <string_view>

#include "base/byte_reader.hpp"

namespace unspool::elf {

/// A small record that a file carries for tools, such as its build ID. `owner` and `type` together
/// say what it is.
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

  /// The contents of the next such note; empty if there is none.
  Bytes find(uint32_t type, std::string_view owner);

 private:
  Bytes padded(uint32_t size);

  ByteReader reader_;
  uint64_t alignment_;
};

/// The GNU build ID among the notes of `count` sections or segments; empty if there is none.
/// `header_at` gives each by its index, and `contents_of` the bytes of one. Signal-safe.
template <class HeaderAt, class ContentsOf>
Bytes find_build_id(size_t count, const HeaderAt& header_at, const ContentsOf& contents_of,
                    std::endian order) {
  for (size_t index = 0; index < count; ++index) {
    const auto header = header_at(index);
    if (!header.holds_notes()) continue;
    const Bytes id =
        NoteReader(contents_of(header), order, header.alignment).find(NT_GNU_BUILD_ID, "GNU");
    if (!id.empty()) return id;
  }
  return {};
}

}  // namespace unspool::elf
