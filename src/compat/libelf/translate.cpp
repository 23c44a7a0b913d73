// Conversion of whole buffers between byte orders.

#include "compat/libelf/translate.hpp"

#include "compat/libelf/model.hpp"
#include "compat/libelf/records.hpp"

namespace unspool::libelf {
namespace {

/// Calls `action` with the record that data of `type` starts with.
auto with_record(Elf_Type type, auto action) {
  // clang-format off
  switch (type) {
    case ELF_T_ADDR: case ELF_T_OFF: case ELF_T_RELR: return action(Addr{});
    case ELF_T_WORD: case ELF_T_SWORD: case ELF_T_GNUHASH: return action(Word{});
    case ELF_T_XWORD: case ELF_T_SXWORD: return action(Xword{});
    case ELF_T_NHDR: case ELF_T_NHDR8: return action(Nhdr{});
    case ELF_T_HALF: return action(Half{});
    case ELF_T_EHDR: return action(Ehdr{});
    case ELF_T_PHDR: return action(Phdr{});
    case ELF_T_SHDR: return action(Shdr{});
    case ELF_T_CHDR: return action(Chdr{});
    case ELF_T_SYM: return action(Sym{});
    case ELF_T_SYMINFO: return action(Syminfo{});
    case ELF_T_REL: return action(Rel{});
    case ELF_T_RELA: return action(Rela{});
    case ELF_T_DYN: return action(Dyn{});
    case ELF_T_MOVE: return action(Move{});
    case ELF_T_LIB: return action(Lib{});
    case ELF_T_AUXV: return action(Auxv{});
    case ELF_T_VDEF: return action(Verdef{});
    case ELF_T_VDAUX: return action(Verdaux{});
    case ELF_T_VNEED: return action(Verneed{});
    case ELF_T_VNAUX: return action(Vernaux{});
    default: return action(Byte{});
  }
  // clang-format on
}

/// Copies a buffer to a separate one, swapping its records. Because it always reads the original,
/// a record that two chains share comes out right.
class Swapper {
 public:
  Swapper(uint8_t* to, Bytes from, bool is_64_bit, Direction direction)
      : to_(to), from_(from), is_64_bit_(is_64_bit), direction_(direction) {}

  void swap(Elf_Type type) {
    std::memcpy(to_, from_.data(), from_.size());
    switch (type) {
      case ELF_T_NHDR:
      case ELF_T_NHDR8:
        return swap_notes(type);
      case ELF_T_VDEF:
        return swap_versions<Verdef, Verdaux>(&GElf_Verdef::vd_next, &GElf_Verdef::vd_aux,
                                              &GElf_Verdaux::vda_next);
      case ELF_T_VNEED:
        return swap_versions<Verneed, Vernaux>(&GElf_Verneed::vn_next, &GElf_Verneed::vn_aux,
                                               &GElf_Vernaux::vna_next);
      case ELF_T_GNUHASH:
        return swap_gnu_hash();
      case ELF_T_CHDR:
        return swap_array<Chdr>(0, 1);
      default:
        return with_record(type, [&]<class R>(R) { swap_array<R>(0, SIZE_MAX); });
    }
  }

 private:
  /// Returns the record in the host's order, if it is whole.
  template <class R, class Form = typename R::Wide>
  std::optional<Form> swap_one(uint64_t offset) {
    if (!slice(from_, offset, sizeof(Form))) return std::nullopt;
    const auto original = load<Form>(from_.data() + offset);
    Form swapped;
    std::memcpy(&swapped, from_.data() + offset, sizeof swapped);  // With its padding.
    swap_fields<R>(swapped);
    std::memcpy(to_ + offset, &swapped, sizeof swapped);
    return direction_ == Direction::to_memory ? swapped : original;
  }

  template <class R>
  void swap_array(uint64_t offset, size_t count) {
    for (; count > 0; --count, offset += R::size(is_64_bit_)) {
      if (is_64_bit_ ? !swap_one<R>(offset) : !swap_one<R, typename R::Narrow>(offset)) return;
    }
  }

  void swap_notes(Elf_Type type) {
    uint64_t offset = 0;
    while (const auto note = swap_one<Nhdr>(offset))
      offset = note_offsets(*note, offset, type).next;
  }

  template <class Main, class Auxiliary>
  void swap_versions(auto next, auto first_auxiliary, auto next_auxiliary) {
    // Chains that share their tails could otherwise take quadratic time.
    size_t steps_left = from_.size();
    uint64_t offset = 0;
    while (const auto record = swap_one<Main>(offset)) {
      uint64_t place = offset;
      for (uint32_t step = *record.*first_auxiliary; step != 0 && steps_left > 0; --steps_left) {
        place += step;
        const auto auxiliary = swap_one<Auxiliary>(place);
        step = auxiliary ? *auxiliary.*next_auxiliary : 0;
      }
      if (*record.*next == 0) return;
      offset += *record.*next;
    }
  }

  /// Four words, of which the third counts the addresses of the Bloom filter; then words again.
  void swap_gnu_hash() {
    swap_array<Word>(0, 4);
    const uint64_t filter_count = swap_one<Word>(2 * sizeof(GElf_Word)).value_or(0);
    swap_array<Addr>(4 * sizeof(GElf_Word), filter_count);
    swap_array<Word>(4 * sizeof(GElf_Word) + filter_count * Addr::size(is_64_bit_), SIZE_MAX);
  }

  uint8_t* to_;
  Bytes from_;
  bool is_64_bit_;
  Direction direction_;
};

bool is_array(Elf_Type type) {
  return type != ELF_T_NHDR && type != ELF_T_NHDR8 && type != ELF_T_VDEF && type != ELF_T_VNEED &&
         type != ELF_T_CHDR;
}

size_t file_size(bool is_64_bit, const Elf_Type& type, size_t count, unsigned version) {
  if (version != EV_CURRENT) return fail_version();
  if (!is_known(type)) return fail(ELF_E_ARGUMENT, "unknown data type");
  size_t size = 0;
  if (__builtin_mul_overflow(record_size(type, is_64_bit), count, &size)) {
    return fail(ELF_E_RANGE, "the size overflows");
  }
  return size;
}

Elf_Data* translate(bool is_64_bit, Elf_Data* to, const Elf_Data* from, unsigned order,
                    Direction direction) {
  if (to == nullptr || from == nullptr) return fail_null_argument();
  if (order != ELFDATA2LSB && order != ELFDATA2MSB) {
    return fail(ELF_E_ARGUMENT, "unknown byte order");
  }
  if (!is_known(from->d_type)) return fail(ELF_E_DATA, "unknown data type");
  const size_t size = from->d_size;
  if (is_array(from->d_type) && size % record_size(from->d_type, is_64_bit) != 0) {
    return fail(ELF_E_DATA, "the data ends in a partial record");
  }
  if (to->d_size < size) return fail(ELF_E_DATA, "the destination is too small");
  if (size != 0) {
    if (to->d_buf == nullptr || from->d_buf == nullptr) return fail(ELF_E_DATA, "d_buf is null");
    Pool scratch;  // The two buffers may overlap.
    const void* result = order == ELFDATA2LSB ? from->d_buf
                                              : translated(scratch, from->d_buf, size, from->d_type,
                                                           {is_64_bit, true}, direction);
    if (result == nullptr) return nullptr;
    std::memmove(to->d_buf, result, size);
  }
  to->d_type = from->d_type;
  to->d_size = size;
  return to;
}

}  // namespace

size_t record_size(Elf_Type type, bool is_64_bit) {
  return with_record(type, [&]<class R>(R) { return R::size(is_64_bit); });
}

size_t record_alignment(Elf_Type type, bool is_64_bit) {
  if (type == ELF_T_GNUHASH) return Addr::size(is_64_bit);
  if (type == ELF_T_NHDR8) return 8;
  return with_record(type, [&]<class R>(R) {
    return is_64_bit ? alignof(typename R::Wide) : alignof(typename R::Narrow);
  });
}

uint8_t* translated(Pool& pool, void* bytes, size_t size, Elf_Type type, Encoding encoding,
                    Direction direction) {
  auto* const original = static_cast<uint8_t*>(bytes);
  const bool swaps = encoding.foreign && type != ELF_T_BYTE;
  const bool aligned =
      direction == Direction::to_file ||
      reinterpret_cast<uintptr_t>(bytes) % record_alignment(type, encoding.is_64_bit) == 0;
  if (!swaps && aligned) return original;
  uint8_t* copy = pool.bytes(size);
  if (copy == nullptr) return nullptr;
  if (swaps) {
    Swapper(copy, {original, size}, encoding.is_64_bit, direction).swap(type);
  } else {
    std::memcpy(copy, original, size);
  }
  return copy;
}

NoteOffsets note_offsets(const Elf64_Nhdr& note, uint64_t offset, Elf_Type type) {
  const uint64_t alignment = type == ELF_T_NHDR8 ? 8 : 4;
  const uint64_t name = offset + sizeof note;
  const uint64_t contents = align_up(name + note.n_namesz, alignment);
  return {name, contents, align_up(contents + note.n_descsz, alignment)};
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

size_t elf32_fsize(Elf_Type type, size_t count, unsigned version) {
  return file_size(false, type, count, version);
}
size_t elf64_fsize(Elf_Type type, size_t count, unsigned version) {
  return file_size(true, type, count, version);
}
size_t gelf_fsize(Elf* elf, Elf_Type type, size_t count, unsigned version) {
  return has_class(elf) ? file_size(elf->is_64_bit(), type, count, version) : 0;
}

Elf_Data* elf32_xlatetom(Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  return translate(false, to, from, encoding, Direction::to_memory);
}
Elf_Data* elf64_xlatetom(Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  return translate(true, to, from, encoding, Direction::to_memory);
}
Elf_Data* gelf_xlatetom(Elf* elf, Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  if (!has_class(elf)) return nullptr;
  return translate(elf->is_64_bit(), to, from, encoding, Direction::to_memory);
}

Elf_Data* elf32_xlatetof(Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  return translate(false, to, from, encoding, Direction::to_file);
}
Elf_Data* elf64_xlatetof(Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  return translate(true, to, from, encoding, Direction::to_file);
}
Elf_Data* gelf_xlatetof(Elf* elf, Elf_Data* to, const Elf_Data* from, unsigned encoding) {
  if (!has_class(elf)) return nullptr;
  return translate(elf->is_64_bit(), to, from, encoding, Direction::to_file);
}
