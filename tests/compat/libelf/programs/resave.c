/* resave FILE...: copies each ELF file or archive, loads all of the copy, marks it dirty and saves
 * it with the caller's layout. Fails unless the copy then equals the original. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int saved_count;

static int save(int file, Elf* elf) {
  if (elf_kind(elf) == ELF_K_AR) {
    int succeeded = 1;
    Elf* member = NULL;
    for (Elf_Cmd next = ELF_C_RDWR; (member = elf_begin(file, next, elf)); elf_end(member)) {
      succeeded &= save(file, member);
      next = elf_next(member);
    }
    return succeeded;
  }
  if (elf_kind(elf) != ELF_K_ELF) return elf != NULL;
  for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
    if (elf_getdata(section, NULL) == NULL) return 0;
  }
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_DIRTY);
  ++saved_count;
  return elf_update(elf, ELF_C_WRITE) > 0;
}

static const char* check(const char* original, ssize_t size, int copy) {
  if (write(copy, original, size) != size) return "cannot copy";
  Elf* elf = elf_begin(copy, ELF_C_RDWR, NULL);
  const int saved = save(copy, elf);
  elf_end(elf);
  if (!saved) return elf_errmsg(-1);
  if (lseek(copy, 0, SEEK_END) != size) return "the size changed";
  char* after = mmap(NULL, size, PROT_READ, MAP_SHARED, copy, 0);
  const int same = after != MAP_FAILED && memcmp(original, after, size) == 0;
  munmap(after, size);
  return same ? NULL : "the bytes changed";
}

int main(int argc, char** argv) {
  elf_version(EV_CURRENT);
  int status = 0;
  for (int i = 1; i < argc; ++i) {
    const int file = open(argv[i], O_RDONLY);
    const int copy = memfd_create("copy", 0);
    const ssize_t size = lseek(file, 0, SEEK_END);
    char* original = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    const char* fault = original != MAP_FAILED ? check(original, size, copy) : "cannot read";
    if (fault != NULL) {
      fprintf(stderr, "%s: %s\n", argv[i], fault);
      status = 1;
    }
    munmap(original, size);
    close(copy);
    close(file);
  }
  printf("%d ELF files saved unchanged\n", saved_count);
  return status;
}
