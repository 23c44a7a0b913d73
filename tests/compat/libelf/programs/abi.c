/* Prints the layouts and values of whichever libelf headers it is compiled with. */
#include <gelf.h>
#include <nlist.h>
#include <stddef.h>
#include <stdio.h>

#define FIELD(type, name) offsetof(type, name), sizeof(((type*)0)->name)

int main(void) {
  /* clang-format off */
  const size_t facts[] = {
      sizeof(Elf_Data), FIELD(Elf_Data, d_buf), FIELD(Elf_Data, d_type), FIELD(Elf_Data, d_version),
      FIELD(Elf_Data, d_size), FIELD(Elf_Data, d_off), FIELD(Elf_Data, d_align),
      sizeof(Elf_Arhdr), FIELD(Elf_Arhdr, ar_name), FIELD(Elf_Arhdr, ar_date),
      FIELD(Elf_Arhdr, ar_uid), FIELD(Elf_Arhdr, ar_gid), FIELD(Elf_Arhdr, ar_mode),
      FIELD(Elf_Arhdr, ar_size), FIELD(Elf_Arhdr, ar_rawname),
      sizeof(Elf_Arsym), FIELD(Elf_Arsym, as_name), FIELD(Elf_Arsym, as_off),
      FIELD(Elf_Arsym, as_hash),
      sizeof(struct nlist), FIELD(struct nlist, n_name), FIELD(struct nlist, n_value),
      FIELD(struct nlist, n_scnum), FIELD(struct nlist, n_type), FIELD(struct nlist, n_sclass),
      FIELD(struct nlist, n_numaux),
      ELF_K_NONE, ELF_K_AR, ELF_K_COFF, ELF_K_ELF, ELF_K_NUM,
      ELF_F_DIRTY, ELF_F_LAYOUT, ELF_F_PERMISSIVE, ELF_CHF_FORCE,
      ELF_C_NULL, ELF_C_READ, ELF_C_RDWR, ELF_C_WRITE, ELF_C_CLR, ELF_C_SET, ELF_C_FDDONE,
      ELF_C_FDREAD, ELF_C_READ_MMAP, ELF_C_RDWR_MMAP, ELF_C_WRITE_MMAP, ELF_C_READ_MMAP_PRIVATE,
      ELF_C_EMPTY, ELF_C_NUM,
      ELF_T_BYTE, ELF_T_ADDR, ELF_T_DYN, ELF_T_EHDR, ELF_T_HALF, ELF_T_OFF, ELF_T_PHDR, ELF_T_RELA,
      ELF_T_REL, ELF_T_SHDR, ELF_T_SWORD, ELF_T_SYM, ELF_T_WORD, ELF_T_XWORD, ELF_T_SXWORD,
      ELF_T_VDEF, ELF_T_VDAUX, ELF_T_VNEED, ELF_T_VNAUX, ELF_T_NHDR, ELF_T_SYMINFO, ELF_T_MOVE,
      ELF_T_LIB, ELF_T_GNUHASH, ELF_T_AUXV, ELF_T_CHDR, ELF_T_NHDR8};
  /* clang-format on */
  for (size_t i = 0; i < sizeof facts / sizeof *facts; ++i) printf("%zu\n", facts[i]);
  for (int type = ELF_T_BYTE; type <= ELF_T_NHDR8; ++type) {
    /* elfutils gives both classes' move records a size that neither struct has. */
    if (type == ELF_T_MOVE) continue;
    printf("%zu %zu\n", elf32_fsize(type, 1, EV_CURRENT), elf64_fsize(type, 1, EV_CURRENT));
  }
  return 0;
}
