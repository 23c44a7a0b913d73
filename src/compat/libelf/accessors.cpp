// Reading and updating single records of an `Elf_Data`.

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

/// Version records form chains, and are addressed in bytes.
template <class R>
constexpr bool is_chained = R::type == ELF_T_VDEF || R::type == ELF_T_VNEED;

Failed fail_not_ours() { return fail(ELF_E_ARGUMENT, "the data does not come from this library"); }
Failed fail_kind() { return fail(ELF_E_ARGUMENT, "the data is of another kind of section"); }

/// A new section may get its type after its data.
bool may_hold_syminfo(const Block* block) {
  if (block == nullptr || block->section == nullptr) return true;
  const uint32_t type = block->section->header().sh_type;
  return type == SHT_SUNW_syminfo || type == SHT_NULL;
}

struct Place {
  uint8_t* bytes = nullptr;
  bool is_64_bit = true;
};

/// Finds a whole record. No bytes on failure.
template <class R>
[[gnu::always_inline]] inline Place locate(Elf_Data* data, int position, const void* record) {
  if (data == nullptr || record == nullptr) [[unlikely]]
    return fail_null_argument();
  if (load<unsigned>(&data->d_type) != R::type) [[unlikely]]
    return fail_kind();
  if (R::type == ELF_T_SYMINFO && !may_hold_syminfo(block_of(data))) return fail_kind();
  if (data->d_version != EV_CURRENT) [[unlikely]]
    return fail_version();

  bool is_64_bit = true;
  if constexpr (R::size(false) != R::size(true)) {
    const Block* block = block_of(data);
    if (block == nullptr) [[unlikely]]
      return fail_not_ours();
    is_64_bit = block->is_64_bit;
  }
  const size_t size = R::size(is_64_bit);
  const size_t offset = static_cast<unsigned>(position) * (is_chained<R> ? 1 : size);
  if (position < 0 || offset + size > data->d_size || data->d_buf == nullptr) [[unlikely]] {
    const bool is_partial = position >= 0 && offset < data->d_size && data->d_buf != nullptr;
    return fail(ELF_E_ARGUMENT, is_partial ? "the last record is cut short" : "no such record");
  }
  if (is_chained<R> && offset % alignof(typename R::Wide) != 0) {
    return fail(ELF_E_ARGUMENT, "the record's offset is misaligned");
  }
  return {static_cast<uint8_t*>(data->d_buf) + offset, is_64_bit};
}

template <class R>
Place locate_writable(Elf_Data* data, int position, const void* record) {
  const Place place = locate<R>(data, position, record);
  if (place.bytes == nullptr) return {};
  const Block* block = block_of(data);
  if (block == nullptr) return fail_not_ours();
  if (data->d_buf == block->read_only ||
      !block->elf->source.can_write(place.bytes, R::size(place.is_64_bit))) {
    return fail(ELF_E_MODE, "the data is mapped read-only");
  }
  return place;
}

template <class R>
[[gnu::always_inline]] inline typename R::Wide* read(Elf_Data* data, int position,
                                                     typename R::Wide* result) {
  const Place place = locate<R>(data, position, result);
  if (place.bytes == nullptr) [[unlikely]]
    return nullptr;
  get_into<R>(*result, place.bytes, place.is_64_bit);
  return result;
}

template <class R>
int update(Elf_Data* data, int position, const typename R::Wide* record) {
  const Place place = locate_writable<R>(data, position, record);
  if (place.bytes == nullptr || !put<R>(place.bytes, place.is_64_bit, *record)) return 0;
  flags_of(*block_of(data)) |= ELF_F_DIRTY;
  return 1;
}

}  // namespace
}  // namespace unspool::libelf

using namespace unspool::libelf;

GElf_Syminfo* gelf_getsyminfo(Elf_Data* data, int index, GElf_Syminfo* result) {
  return read<Syminfo>(data, index, result);
}
int gelf_update_syminfo(Elf_Data* data, int index, GElf_Syminfo* record) {
  return update<Syminfo>(data, index, record);
}

GElf_Sym* gelf_getsym(Elf_Data* data, int index, GElf_Sym* result) {
  return read<Sym>(data, index, result);
}
int gelf_update_sym(Elf_Data* data, int index, GElf_Sym* record) {
  return update<Sym>(data, index, record);
}

GElf_Versym* gelf_getversym(Elf_Data* data, int index, GElf_Versym* result) {
  return read<Half>(data, index, result);
}
int gelf_update_versym(Elf_Data* data, int index, GElf_Versym* record) {
  return update<Half>(data, index, record);
}

GElf_Rel* gelf_getrel(Elf_Data* data, int index, GElf_Rel* result) {
  return read<Rel>(data, index, result);
}
int gelf_update_rel(Elf_Data* data, int index, GElf_Rel* record) {
  return update<Rel>(data, index, record);
}

GElf_Rela* gelf_getrela(Elf_Data* data, int index, GElf_Rela* result) {
  return read<Rela>(data, index, result);
}
int gelf_update_rela(Elf_Data* data, int index, GElf_Rela* record) {
  return update<Rela>(data, index, record);
}

GElf_Dyn* gelf_getdyn(Elf_Data* data, int index, GElf_Dyn* result) {
  return read<Dyn>(data, index, result);
}
int gelf_update_dyn(Elf_Data* data, int index, GElf_Dyn* record) {
  return update<Dyn>(data, index, record);
}

GElf_Move* gelf_getmove(Elf_Data* data, int index, GElf_Move* result) {
  return read<Move>(data, index, result);
}
int gelf_update_move(Elf_Data* data, int index, GElf_Move* record) {
  return update<Move>(data, index, record);
}

GElf_Lib* gelf_getlib(Elf_Data* data, int index, GElf_Lib* result) {
  return read<Lib>(data, index, result);
}
int gelf_update_lib(Elf_Data* data, int index, GElf_Lib* record) {
  return update<Lib>(data, index, record);
}

GElf_auxv_t* gelf_getauxv(Elf_Data* data, int index, GElf_auxv_t* result) {
  return read<Auxv>(data, index, result);
}
int gelf_update_auxv(Elf_Data* data, int index, GElf_auxv_t* record) {
  return update<Auxv>(data, index, record);
}

GElf_Verdef* gelf_getverdef(Elf_Data* data, int offset, GElf_Verdef* result) {
  return read<Verdef>(data, offset, result);
}
int gelf_update_verdef(Elf_Data* data, int offset, GElf_Verdef* record) {
  return update<Verdef>(data, offset, record);
}

GElf_Verdaux* gelf_getverdaux(Elf_Data* data, int offset, GElf_Verdaux* result) {
  return read<Verdaux>(data, offset, result);
}
int gelf_update_verdaux(Elf_Data* data, int offset, GElf_Verdaux* record) {
  return update<Verdaux>(data, offset, record);
}

GElf_Verneed* gelf_getverneed(Elf_Data* data, int offset, GElf_Verneed* result) {
  return read<Verneed>(data, offset, result);
}
int gelf_update_verneed(Elf_Data* data, int offset, GElf_Verneed* record) {
  return update<Verneed>(data, offset, record);
}

GElf_Vernaux* gelf_getvernaux(Elf_Data* data, int offset, GElf_Vernaux* result) {
  return read<Vernaux>(data, offset, result);
}
int gelf_update_vernaux(Elf_Data* data, int offset, GElf_Vernaux* record) {
  return update<Vernaux>(data, offset, record);
}

GElf_Sym* gelf_getsymshndx(Elf_Data* symbols, Elf_Data* indexes, int index, GElf_Sym* result,
                           Elf32_Word* section_index) {
  Elf32_Word extended = 0;
  if (indexes != nullptr && read<Word>(indexes, index, &extended) == nullptr) return nullptr;
  if (read<Sym>(symbols, index, result) == nullptr) return nullptr;
  if (section_index != nullptr) *section_index = extended;
  return result;
}

int gelf_update_symshndx(Elf_Data* symbols, Elf_Data* indexes, int index, GElf_Sym* record,
                         Elf32_Word section_index) {
  if (indexes == nullptr) {
    if (section_index != 0) return fail(ELF_E_ARGUMENT, "an extended index needs its table");
    return update<Sym>(symbols, index, record);
  }
  return locate_writable<Word>(indexes, index, &section_index).bytes != nullptr &&
         update<Sym>(symbols, index, record) && update<Word>(indexes, index, &section_index);
}

size_t gelf_getnote(Elf_Data* data, size_t offset, GElf_Nhdr* result, size_t* name_offset,
                    size_t* contents_offset) {
  if (data == nullptr || result == nullptr || name_offset == nullptr ||
      contents_offset == nullptr) {
    return fail_null_argument();
  }
  if (data->d_type != ELF_T_NHDR && data->d_type != ELF_T_NHDR8) return fail_kind();
  if (offset == data->d_size) return 0;
  if (data->d_buf == nullptr || offset > data->d_size || data->d_size - offset < sizeof *result) {
    return fail(ELF_E_ARGUMENT, "no note starts at this offset");
  }
  const auto note = unspool::load<GElf_Nhdr>(static_cast<uint8_t*>(data->d_buf) + offset);
  const NoteOffsets offsets = note_offsets(note, offset, data->d_type);
  if (offsets.next > data->d_size) return fail(ELF_E_SECTION, "the note is cut short");
  *result = note;
  *name_offset = offsets.name;
  *contents_offset = offsets.contents;
  return offsets.next;
}
