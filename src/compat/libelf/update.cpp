// Saving a file. All that can be refused, read or allocated comes before the first write.

#include "compat/libelf/layout.hpp"
#include "compat/libelf/model.hpp"
#include "compat/libelf/output.hpp"

namespace unspool::libelf {
namespace {

/// Collects the bytes to write, in the file's order.
class Plan {
 public:
  Plan(Elf& elf, const Layout& layout)
      : elf_(elf),
        layout_(layout),
        // In a stored file that the caller lays out, the gaps may hold bytes that matter.
        fills_gaps_(!elf.is_stored || ((elf.flags & ELF_F_LAYOUT) == 0 && layout.moved)) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() {
    for (Elf_Scn* section : unread_) section->first = section->last = section->raw = nullptr;
  }

  bool build() {
    List<Elf_Scn*> by_offset;
    for (Elf_Scn* section : elf_.sections) {
      if (extent_of(*section).size != 0 && !by_offset.append(section)) return false;
    }
    std::ranges::sort(by_offset, {}, [](const Elf_Scn* section) {
      return std::pair(section->header().sh_offset, section->index);
    });
    uint64_t end = 0;
    for (Elf_Scn* section : by_offset) {
      const Extent extent = extent_of(*section);
      if (!add_gap(end, extent.offset) || (!is_up_to_date(*section) && !add_section(*section))) {
        return false;
      }
      end = std::max(end, extent.end());
    }
    // The headers come last, and so land on top of the padding.
    return add_gap(end, layout_.file_size) && add_section_table() &&
           add_records(layout_.segments, elf_.segments, ELF_T_PHDR) &&
           add_records({0, Ehdr::size(elf_.is_64_bit())}, &elf_.ehdr, ELF_T_EHDR);
  }

  std::span<const Piece> pieces() const { return {pieces_.begin(), pieces_.end()}; }

 private:
  bool add_padding(uint64_t from, uint64_t to) {
    return from >= to || pieces_.append({{from, to - from}});
  }

  bool add_gap(uint64_t from, uint64_t to) { return !fills_gaps_ || add_padding(from, to); }

  bool add_records(Extent extent, void* records, Elf_Type type) {
    if (extent.size == 0) return true;
    const uint8_t* bytes =
        translated(scratch_, records, extent.size, type, elf_.encoding(), Direction::to_file);
    return bytes != nullptr && pieces_.append({extent, bytes});
  }

  bool add_section(Elf_Scn& section) {
    const Extent extent = extent_of(section);
    const bool is_unread = elf_.is_stored && section.first == nullptr && section.raw == nullptr;
    if (is_unread && !unread_.append(&section)) return false;
    // Loading it now also saves bytes that another section is about to overwrite.
    if (section.first == nullptr && load_data(section) == nullptr) return false;
    uint64_t end = extent.offset;
    for (const Block* block = section.first; block != nullptr; block = block->next) {
      const Elf_Data& data = block->data;
      if (!is_valid(data, SHT_PROGBITS)) return false;
      // The caller may have shrunk a section without loading it.
      const Extent place{extent.offset + data.d_off, std::min(data.d_size, extent.size)};
      if (!add_padding(end, place.offset) || !add_records(place, data.d_buf, data.d_type)) {
        return false;
      }
      end = std::max(end, place.end());
    }
    // A header that the caller gave no data describes bytes that are already there.
    return is_unread ? add_gap(end, extent.end()) : add_padding(end, extent.end());
  }

  bool add_section_table() {
    const size_t entry_size = Shdr::size(elf_.is_64_bit());
    uint8_t* table = scratch_.bytes(layout_.sections.size);
    if (table == nullptr) return false;
    for (size_t index = 0; index < layout_.sections.size / entry_size; ++index) {
      std::memcpy(table + index * entry_size, &elf_.sections[index]->shdr, entry_size);
    }
    return add_records(layout_.sections, table, ELF_T_SHDR);
  }

  Elf& elf_;
  const Layout& layout_;
  bool fills_gaps_;
  Pool scratch_;
  List<Piece> pieces_;
  /// Loaded only for the plan. Their headers may now describe other bytes, so they are read anew.
  List<Elf_Scn*> unread_;
};

void note_saved(Elf& elf, const Layout& layout) {
  for (Elf_Scn* section : elf.sections) {
    if (!is_up_to_date(*section) && section->first != nullptr) section->raw = nullptr;
    section->stored = extent_of(*section);
    section->is_stored = true;
    section->flags = section->header_flags = 0;
  }
  elf.source.note_written(layout.file_size);
  elf.loaded_size = 0;
  elf.is_stored = true;
  elf.stored_foreign = elf.encoding().foreign;
  elf.stored_segments = layout.segments;
  elf.stored_sections = layout.sections;
  elf.flags &= ~ELF_F_DIRTY;
  elf.header_flags = elf.segment_flags = 0;
}

bool can_save(const Elf& elf) {
  if (!elf.is_writable()) return fail(ELF_E_MODE, "the file is open for reading only");
  return elf.source.descriptor() >= 0 || fail(ELF_E_SEQUENCE, "there is no file descriptor");
}

bool save(Elf& elf, const Layout& layout) {
  const bool is_member = elf.parent != nullptr;
  if (is_member && layout.file_size != elf.source.size()) {
    return fail(ELF_E_LAYOUT, "a member of an archive cannot change its size");
  }
  Plan plan(elf, layout);
  if (!check_overlaps(elf, layout) || !plan.build() ||
      !write_pieces(elf.source, plan.pieces(), layout.file_size, is_member)) {
    return false;
  }
  note_saved(elf, layout);
  return true;
}

}  // namespace
}  // namespace unspool::libelf

using namespace unspool::libelf;

int64_t elf_update(Elf* elf, Elf_Cmd command) {
  if (!has_header(elf)) return -1;
  const bool writes = command == ELF_C_WRITE || command == ELF_C_WRITE_MMAP;
  if (!writes && command != ELF_C_NULL) return fail_command(), -1;
  Layout layout;
  if ((writes && !can_save(*elf)) || !lay_out(*elf, layout) || (writes && !save(*elf, layout))) {
    return -1;
  }
  return static_cast<int64_t>(layout.file_size);
}
