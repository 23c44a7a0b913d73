/* Marks every syminfo record of the given files as directly bound. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

static int bind_directly(Elf* elf) {
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT); /* Keep everything where it is. */
  for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SUNW_syminfo) continue;
    Elf_Data* data = elf_getdata(section, NULL);
    GElf_Syminfo record;
    for (int i = 1; gelf_getsyminfo(data, i, &record) != NULL; ++i) {
      record.si_flags |= SYMINFO_FLG_DIRECT;
      if (!gelf_update_syminfo(data, i, &record)) return 0;
    }
  }
  return elf_update(elf, ELF_C_WRITE) >= 0;
}

int main(int argc, char** argv) {
  elf_version(EV_CURRENT);
  for (int i = 1; i < argc; ++i) {
    const int file = open(argv[i], O_RDWR);
    if (file < 0) {
      perror(argv[i]);
      return 1;
    }
    Elf* elf = elf_begin(file, ELF_C_RDWR, NULL);
    if (!bind_directly(elf)) {
      fprintf(stderr, "%s: %s\n", argv[i], elf_errmsg(-1));
      return 1;
    }
    elf_end(elf);
    close(file);
  }
  return 0;
}
