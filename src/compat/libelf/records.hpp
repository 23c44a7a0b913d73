#pragma once

#include <unspool/compat/gelf.h>

#include <cstring>
#include <type_traits>
#include <utility>

#include "base/bytes.hpp"
#include "compat/libelf/error.hpp"

// The records of an ELF file, in both classes. Each record lists its fields once. Widening,
// narrowing and byte swapping all follow that list.

namespace unspool::libelf {

template <class Form32, class Form64, Elf_Type data_type>
struct Record {
  using Narrow = Form32;
  using Wide = Form64;
  static constexpr Elf_Type type = data_type;
  static constexpr size_t size(bool is_64_bit) { return is_64_bit ? sizeof(Wide) : sizeof(Narrow); }
};

/// Marks a field that packs a symbol and a type, at a bit that depends on the class.
struct RelocationInfo {};

template <class Form32, class Form64, Elf_Type data_type>
struct Scalar : Record<Form32, Form64, data_type> {
  static void fields(auto& a, auto& b, auto visit) { visit(a, b); }
};
using Byte = Scalar<uint8_t, uint8_t, ELF_T_BYTE>;
using Half = Scalar<Elf32_Half, Elf64_Half, ELF_T_HALF>;
using Word = Scalar<Elf32_Word, Elf64_Word, ELF_T_WORD>;
using Xword = Scalar<Elf32_Xword, Elf64_Xword, ELF_T_XWORD>;
using Addr = Scalar<Elf32_Addr, Elf64_Addr, ELF_T_ADDR>;

struct Ehdr : Record<Elf32_Ehdr, Elf64_Ehdr, ELF_T_EHDR> {
  static void fields(auto& a, auto& b, auto visit) {
    for (int i = 0; i < EI_NIDENT; ++i) visit(a.e_ident[i], b.e_ident[i]);
    visit(a.e_type, b.e_type);
    visit(a.e_machine, b.e_machine);
    visit(a.e_version, b.e_version);
    visit(a.e_entry, b.e_entry);
    visit(a.e_phoff, b.e_phoff);
    visit(a.e_shoff, b.e_shoff);
    visit(a.e_flags, b.e_flags);
    visit(a.e_ehsize, b.e_ehsize);
    visit(a.e_phentsize, b.e_phentsize);
    visit(a.e_phnum, b.e_phnum);
    visit(a.e_shentsize, b.e_shentsize);
    visit(a.e_shnum, b.e_shnum);
    visit(a.e_shstrndx, b.e_shstrndx);
  }
};

struct Phdr : Record<Elf32_Phdr, Elf64_Phdr, ELF_T_PHDR> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.p_type, b.p_type);
    visit(a.p_flags, b.p_flags);
    visit(a.p_offset, b.p_offset);
    visit(a.p_vaddr, b.p_vaddr);
    visit(a.p_paddr, b.p_paddr);
    visit(a.p_filesz, b.p_filesz);
    visit(a.p_memsz, b.p_memsz);
    visit(a.p_align, b.p_align);
  }
};

struct Shdr : Record<Elf32_Shdr, Elf64_Shdr, ELF_T_SHDR> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.sh_name, b.sh_name);
    visit(a.sh_type, b.sh_type);
    visit(a.sh_flags, b.sh_flags);
    visit(a.sh_addr, b.sh_addr);
    visit(a.sh_offset, b.sh_offset);
    visit(a.sh_size, b.sh_size);
    visit(a.sh_link, b.sh_link);
    visit(a.sh_info, b.sh_info);
    visit(a.sh_addralign, b.sh_addralign);
    visit(a.sh_entsize, b.sh_entsize);
  }
};

struct Chdr : Record<Elf32_Chdr, Elf64_Chdr, ELF_T_CHDR> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.ch_type, b.ch_type);
    visit(a.ch_size, b.ch_size);
    visit(a.ch_addralign, b.ch_addralign);
  }
};

struct Nhdr : Record<Elf32_Nhdr, Elf64_Nhdr, ELF_T_NHDR> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.n_namesz, b.n_namesz);
    visit(a.n_descsz, b.n_descsz);
    visit(a.n_type, b.n_type);
  }
};

struct Sym : Record<Elf32_Sym, Elf64_Sym, ELF_T_SYM> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.st_name, b.st_name);
    visit(a.st_info, b.st_info);
    visit(a.st_other, b.st_other);
    visit(a.st_shndx, b.st_shndx);
    visit(a.st_value, b.st_value);
    visit(a.st_size, b.st_size);
  }
};

struct Syminfo : Record<Elf32_Syminfo, Elf64_Syminfo, ELF_T_SYMINFO> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.si_boundto, b.si_boundto);
    visit(a.si_flags, b.si_flags);
  }
};

struct Rel : Record<Elf32_Rel, Elf64_Rel, ELF_T_REL> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.r_offset, b.r_offset);
    visit(a.r_info, b.r_info, RelocationInfo{});
  }
};

struct Rela : Record<Elf32_Rela, Elf64_Rela, ELF_T_RELA> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.r_offset, b.r_offset);
    visit(a.r_info, b.r_info, RelocationInfo{});
    visit(a.r_addend, b.r_addend);
  }
};

struct Dyn : Record<Elf32_Dyn, Elf64_Dyn, ELF_T_DYN> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.d_tag, b.d_tag);
    visit(a.d_un.d_val, b.d_un.d_val);
  }
};

struct Move : Record<Elf32_Move, Elf64_Move, ELF_T_MOVE> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.m_value, b.m_value);
    visit(a.m_info, b.m_info);
    visit(a.m_poffset, b.m_poffset);
    visit(a.m_repeat, b.m_repeat);
    visit(a.m_stride, b.m_stride);
  }
};

struct Lib : Record<Elf32_Lib, Elf64_Lib, ELF_T_LIB> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.l_name, b.l_name);
    visit(a.l_time_stamp, b.l_time_stamp);
    visit(a.l_checksum, b.l_checksum);
    visit(a.l_version, b.l_version);
    visit(a.l_flags, b.l_flags);
  }
};

struct Auxv : Record<Elf32_auxv_t, Elf64_auxv_t, ELF_T_AUXV> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.a_type, b.a_type);
    visit(a.a_un.a_val, b.a_un.a_val);
  }
};

// An auxiliary version record lies in the same data as the record that leads to it.

struct Verdef : Record<Elf32_Verdef, Elf64_Verdef, ELF_T_VDEF> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.vd_version, b.vd_version);
    visit(a.vd_flags, b.vd_flags);
    visit(a.vd_ndx, b.vd_ndx);
    visit(a.vd_cnt, b.vd_cnt);
    visit(a.vd_hash, b.vd_hash);
    visit(a.vd_aux, b.vd_aux);
    visit(a.vd_next, b.vd_next);
  }
};

struct Verdaux : Record<Elf32_Verdaux, Elf64_Verdaux, ELF_T_VDEF> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.vda_name, b.vda_name);
    visit(a.vda_next, b.vda_next);
  }
};

struct Verneed : Record<Elf32_Verneed, Elf64_Verneed, ELF_T_VNEED> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.vn_version, b.vn_version);
    visit(a.vn_cnt, b.vn_cnt);
    visit(a.vn_file, b.vn_file);
    visit(a.vn_aux, b.vn_aux);
    visit(a.vn_next, b.vn_next);
  }
};

struct Vernaux : Record<Elf32_Vernaux, Elf64_Vernaux, ELF_T_VNEED> {
  static void fields(auto& a, auto& b, auto visit) {
    visit(a.vna_hash, b.vna_hash);
    visit(a.vna_flags, b.vna_flags);
    visit(a.vna_other, b.vna_other);
    visit(a.vna_name, b.vna_name);
    visit(a.vna_next, b.vna_next);
  }
};

/// Copies a field to the other class, and notes a value that is lost on the way.
struct CopyField {
  bool& fits;

  template <class To, class From>
  void operator()(To& to, From from) const {
    to = static_cast<To>(from);
    fits &= std::cmp_equal(to, from);
  }
  void operator()(Elf64_Xword& to, Elf32_Word from, RelocationInfo) const {
    to = ELF64_R_INFO(ELF32_R_SYM(from), ELF32_R_TYPE(from));
  }
  void operator()(Elf32_Word& to, Elf64_Xword from, RelocationInfo) const {
    to = ELF32_R_INFO(ELF64_R_SYM(from), ELF64_R_TYPE(from));
    fits &= ELF32_R_SYM(to) == ELF64_R_SYM(from) && ELF32_R_TYPE(to) == ELF64_R_TYPE(from);
  }
};

/// The class-independent form of the record at `place`, which may have any alignment.
template <class R>
[[gnu::always_inline]] inline typename R::Wide get(const void* place, bool is_64_bit) {
  if (is_64_bit) return load<typename R::Wide>(place);
  const auto narrow = load<typename R::Narrow>(place);
  typename R::Wide wide{};
  bool fits = true;
  R::fields(wide, narrow, CopyField{fits});
  return wide;
}

/// The same without a temporary, for the calls that programs make once for each record.
template <class R>
[[gnu::always_inline]] inline void get_into(typename R::Wide& result, const void* place,
                                            bool is_64_bit) {
  if (is_64_bit) [[likely]] {
    std::memcpy(&result, place, sizeof result);
  } else {
    result = get<R>(place, false);
  }
}

/// Stores a record in the class's form, or fails and stores nothing.
template <class R>
[[nodiscard]] bool put(void* place, bool is_64_bit, const typename R::Wide& wide) {
  if (is_64_bit) {
    std::memmove(place, &wide, sizeof wide);
    return true;
  }
  typename R::Narrow narrow;
  std::memset(&narrow, 0, sizeof narrow);  // Padding ends up in the file.
  bool fits = true;
  R::fields(narrow, wide, CopyField{fits});
  if (!fits) return fail(ELF_E_RANGE, "a value does not fit its field in ELF32");
  std::memcpy(place, &narrow, sizeof narrow);
  return true;
}

/// Reverses the bytes of each field of `record`, which is either form of `R`.
template <class R, class Form>
void swap_fields(Form& record) {
  R::fields(record, record, [](auto& to, auto from, auto...) { to = byte_swap(from); });
}

}  // namespace unspool::libelf
