#pragma once

#include "compat/libelf/model.hpp"

namespace unspool::libelf {

/// Where the parts of a file go.
struct Layout {
  Extent segments;
  Extent sections;
  uint64_t file_size = 0;
  /// Whether any part has another place or size than in the stored file.
  bool moved = false;
};

/// Completes and checks the headers and, unless ELF_F_LAYOUT is set, assigns all offsets.
/// Changes only the descriptor.
[[nodiscard]] bool lay_out(Elf& elf, Layout& layout);

/// The bytes that a section takes in the file, according to its header.
Extent extent_of(const Elf_Scn& section);

/// Whether the stored file already has the section's bytes, in the place that its header names.
bool is_up_to_date(const Elf_Scn& section);

/// Fails if a part that is new or has moved overlaps another.
[[nodiscard]] bool check_overlaps(const Elf& elf, const Layout& layout);

}  // namespace unspool::libelf
