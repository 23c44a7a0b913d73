/* Walks itself as perf does a program that has only .debug_frame. Build it without unwind tables.
 */
#include <link.h>

#include "check.h"

#define find_debug_frame UNW_OBJ(dwarf_find_debug_frame)
#define search_table UNW_OBJ(dwarf_search_unwind_table)
int find_debug_frame(int, unw_dyn_info_t*, unw_word_t, unw_word_t, const char*, unw_word_t,
                     unw_word_t);
int search_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);

static const char* program;
static const char* file;
static unw_word_t bias, base, code_start, code_end;
static int found_count;

static int note_code(struct dl_phdr_info* info, size_t, void*) {
  bias = info->dlpi_addr;
  for (const ElfW(Phdr)* part = info->dlpi_phdr; part != info->dlpi_phdr + info->dlpi_phnum;
       part++) {
    if (part->p_type != PT_LOAD || (part->p_flags & PF_X) == 0) continue;
    code_start = (bias + part->p_vaddr) & -getpagesize();
    code_end = bias + part->p_vaddr + part->p_memsz;
  }
  return 1;
}

static int find_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info, int need,
                     void* arg) {
  unw_dyn_info_t table = {0};
  if (!find_debug_frame(0, &table, ip, base, file, code_start, code_end)) return -UNW_ESTOPUNWIND;
  const int code = search_table(space, ip, &table, info, need, arg);
  found_count += code == 0;
  return code;
}

static int read_register(unw_addr_space_t, unw_regnum_t reg, unw_word_t* value, int, void* cursor) {
  return unw_get_reg(cursor, reg, value);
}

KEEP static void inner(void) {
  START_HERE();
  unw_accessors_t accessors = {.find_proc_info = find_info,
                               .access_mem = unw_get_accessors(unw_local_addr_space)->access_mem,
                               .access_reg = read_register};
  unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
  unw_cursor_t remote;
  unw_proc_info_t info;
  /* perf gives the start of the code in place of the bias; others, a range from the bias on. */
  for (int turn = 0; turn < 3; turn++) {
    if (turn == 2) code_start = bias;
    base = turn == 0 ? bias : code_start;
    file = program;
    CHECK_EQ(unw_init_remote(&remote, space, &cursor), 0);
    CHECK(unw_get_proc_info(&remote, &info) == 0 && info.start_ip == (unw_word_t)inner);
    found_count = 0;
    CHECK(unw_step(&remote) == 1 && found_count == 1);
    CHECK_EQ(reg_of(&remote, UNW_REG_IP),
             __builtin_extract_return_addr(__builtin_return_address(0)));
  }
  for (const char* const* other = (const char*[]){"/no/such/file", "/dev/null", __FILE__, NULL};
       (file = *other) != NULL; other++) {
    CHECK_EQ(unw_step(&remote), -UNW_ESTOPUNWIND);
  }
}

int main(int, char** argv) {
  program = argv[0];
  dl_iterate_phdr(note_code, NULL);
  inner();
  return puts("ok") < 0;
}
