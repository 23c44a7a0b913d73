/* usage: moved [anonymous | file | all]. Puts copies in place of its own code and of its library's,
 * as loaders of huge pages do, which take them from a file that has no name. "all" moves data too.
 */
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

void in_library(void);

#ifdef LIBRARY

APART void in_library(void) {
  volatile char room[300];
  room[0] = 0;
  stop_here();
  after = room[0];
}

#else

static void move(char* start, size_t size, int uses_file, int rights) {
  const int file = uses_file ? memfd_create("huge", 0) : -1;
  if (uses_file && ftruncate(file, (off_t)size) != 0) exit(1);
  void* copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                    uses_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
  if (copy == MAP_FAILED || mprotect(memcpy(copy, start, size), size, rights) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start) {
    exit(1);
  }
}

static int move_code(struct dl_phdr_info* module, size_t size, void* how) {
  (void)size;
  if (module->dlpi_name[0] != '\0' && strstr(module->dlpi_name, "libmoved") == NULL) return 0;
  const size_t page = (size_t)getpagesize();
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)* part = &module->dlpi_phdr[index];
    if (part->p_type != PT_LOAD || ((part->p_flags & PF_X) == 0 && strcmp(how, "all") != 0))
      continue;
    const size_t address = module->dlpi_addr + part->p_vaddr;
    move((char*)(address - address % page), address % page + part->p_memsz,
         strcmp(how, "anonymous") != 0,
         PROT_READ | ((part->p_flags & PF_X) != 0 ? PROT_EXEC : PROT_WRITE));
  }
  return 0;
}

APART void in_program(void) {
  volatile char room[200];
  room[0] = 0;
  in_library();
  after = room[0];
}

static void case_plain(void) {
  in_program();
  after = 1;
}

int main(int argc, char** argv) {
  static void (*const cases[])(void) = {case_plain, NULL};
  if (argc > 1) dl_iterate_phdr(move_code, argv[1]);
  return run_cases(cases);
}

#endif
