/* Marks every syminfo record of a file as directly bound. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2) return puts("usage: syminfo FILE") < 0;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(open(argv[1], O_RDWR), ELF_C_RDWR, NULL);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT); /* Keep everything where it is. */

  for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SUNW_syminfo) continue;
    Elf_Data* data = elf_getdata(section, NULL);
    GElf_Syminfo record;
    for (int i = 1; gelf_getsyminfo(data, i, &record) != NULL; ++i) {
      record.si_flags |= SYMINFO_FLG_DIRECT;
      gelf_update_syminfo(data, i, &record);
    }
  }

  const int failed = elf_update(elf, ELF_C_WRITE) < 0;
  if (failed) fprintf(stderr, "%s: %s\n", argv[1], elf_errmsg(-1));
  elf_end(elf);
  return failed;
}
