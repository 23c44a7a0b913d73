/* An address space with the program's own callbacks, over a copy of a stack, as perf has it. */
#include <endian.h>
#include <link.h>
#include <sys/mman.h>

#include "generated.h"

int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                       unw_proc_info_t*, int, void*);

extern const char __GNU_EH_FRAME_HDR[], __ehdr_start[], etext[], _end[];

static struct sample {
  unw_word_t registers[33], sp, stack[4096];
  int finds, puts, writes, resumes;
  int stack_error, find_error, by_range;
  unw_dyn_info_t* own_info;
} sample;

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info, int need,
                          void* arg) {
  CHECK(arg == &sample);
  const unw_word_t header = (unw_word_t)__GNU_EH_FRAME_HDR, start = (unw_word_t)__ehdr_start;
  if (sample.find_error != 0) return sample.find_error;
  int code = -UNW_ESTOPUNWIND;
  if (sample.own_info != NULL && ip - sample.own_info->start_ip < 64) {
    *info = (unw_proc_info_t){sample.own_info->start_ip, sample.own_info->end_ip};
    info->unwind_info = sample.own_info;
    code = 0;
  } else if (ip >= start && ip < (unw_word_t)etext && sample.by_range) {
    code = unw_get_proc_info_in_range(start, (unw_word_t)etext, header, 0, 0, 0, space, ip, info,
                                      need, arg);
  } else if (ip >= start && ip < (unw_word_t)etext) {
    unw_dyn_info_t table = {.start_ip = start, .end_ip = (unw_word_t)etext};
    table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    table.u.rti =
        (unw_dyn_remote_table_info_t){0, header, *(const uint32_t*)(header + 8), header + 12};
    code = UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need, arg);
  }
  sample.finds += code == 0 && need;
  return code;
}

static void put_unwind_info(unw_addr_space_t, unw_proc_info_t* info, void*) {
  CHECK(info->unwind_info == NULL || info->unwind_info == sample.own_info);
  sample.puts++;
}

static int get_list(unw_addr_space_t, unw_word_t*, void*) { return -UNW_ENOINFO; }

static int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void*) {
  CHECK_EQ(address % 8, 0);
  if (address - sample.sp < sizeof sample.stack) {
    unw_word_t* word = &sample.stack[(address - sample.sp) / 8];
    *(write ? word : value) = *(write ? value : word);
    return sample.stack_error;
  }
  if (write || address < (unw_word_t)__ehdr_start || address >= (unw_word_t)_end)
    return -UNW_EINVAL;
  return unw_get_accessors(unw_local_addr_space)->access_mem(NULL, address, value, 0, NULL);
}

static int access_reg(unw_addr_space_t, unw_regnum_t reg, unw_word_t* value, int write, void*) {
  CHECK(reg >= 0 && reg <= PC_REGISTER);
  *(write ? &sample.registers[reg] : value) = *(write ? value : &sample.registers[reg]);
  sample.writes += write;
  return 0;
}

static int access_fpreg(unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) {
  return -UNW_EBADREG;
}

static int resume(unw_addr_space_t, unw_cursor_t*, void*) { return ++sample.resumes - 1; }

/* As careless as the original's own: it writes before an empty buffer. */
static int get_proc_name(unw_addr_space_t, unw_word_t ip, char* buffer, size_t size,
                         unw_word_t* offset, void*) {
  buffer[size - 1] = '\0';
  return unw_get_proc_name_by_ip(unw_local_addr_space, ip, buffer, size, offset, NULL);
}

static int get_elf_filename(unw_addr_space_t, unw_word_t ip, char* buffer, size_t size,
                            unw_word_t* offset, void*) {
  *offset = ip;
  return snprintf(buffer, size, "file") < 0;
}

static void* const slots[] = {find_proc_info, put_unwind_info, get_list,
                              access_mem,     access_reg,      access_fpreg,
                              resume,         get_proc_name,   get_elf_filename};

KEEP static void leaf(void) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  for (int reg = 0; reg <= PC_REGISTER; reg++) sample.registers[reg] = reg_of(&cursor, reg);
  sample.sp = reg_of(&cursor, UNW_REG_SP);
  const size_t live = (unw_word_t)environ - sample.sp;
  memcpy(sample.stack, (void*)sample.sp, live < sizeof sample.stack ? live : sizeof sample.stack);
}

KEEP static void inner(void) {
  __asm__ volatile("" ::: SAVED_REGISTER_NAME);
  leaf();
}

KEEP static void outer(generated_function between) { between != NULL ? between(leaf) : inner(); }

static unw_cursor_t first_frame(unw_addr_space_t space) {
  unw_cursor_t cursor;
  CHECK_EQ(unw_init_remote(&cursor, space, &sample), 0);
  return cursor;
}

static int finds_in_a_walk(unw_addr_space_t space) {
  sample.finds = sample.puts = 0;
  CHECK_TEXT(names_from(first_frame(space), 3), "inner outer main ");
  CHECK_EQ(sample.finds, sample.puts);
  return sample.finds;
}

static void rules_are_cached_when_asked(unw_addr_space_t space) {
  CHECK_EQ(finds_in_a_walk(space), 2);
  CHECK_EQ(finds_in_a_walk(space), 2);
  CHECK_EQ(unw_set_caching_policy(space, UNW_CACHE_GLOBAL), 0);
  CHECK_EQ(finds_in_a_walk(space), 2);
  CHECK_EQ(finds_in_a_walk(space), 0);
  unw_flush_cache(space, sample.registers[PC_REGISTER], sample.registers[PC_REGISTER] + 1);
  CHECK_EQ(finds_in_a_walk(space), 1);
  unw_flush_cache(space, 0, 0);
  sample.by_range = 1;
  CHECK_EQ(finds_in_a_walk(space), 2);
  CHECK_EQ(unw_set_caching_policy(space, UNW_CACHE_NONE), 0);
}

static void errors_come_back_unchanged(unw_addr_space_t space) {
  unw_cursor_t cursor = first_frame(space);
  sample.stack_error = -1234;
  CHECK_EQ(unw_step(&cursor), -1234);
  sample.stack_error = 0;
  sample.find_error = -77;
  unw_proc_info_t info;
  CHECK_EQ(unw_step(&cursor), -77);
  CHECK_EQ(unw_get_proc_info(&cursor, &info), -77);
  sample.find_error = 0;
  CHECK_EQ(unw_step(&cursor), 1);
  unw_word_t value;
  sample.stack_error = -55;
  CHECK_EQ(unw_get_reg(&cursor, SAVED_REGISTER, &value), -55);
  sample.stack_error = 0;
  /* find_proc_info says to stop outside the program. */
  CHECK(unw_step(&cursor) == 1 && unw_step(&cursor) == 1);
  CHECK_EQ(unw_step(&cursor), -UNW_ESTOPUNWIND);
}

static void procedures_are_described(unw_addr_space_t space) {
  unw_cursor_t cursor = first_frame(space);
  unw_save_loc_t place;
  CHECK_EQ(unw_get_save_loc(&cursor, SAVED_REGISTER, &place), 0);
  CHECK(place.type == UNW_SLT_REG && place.u.regnum == SAVED_REGISTER);
  CHECK_EQ(unw_step(&cursor), 1);
  unw_proc_info_t info, by_ip;
  CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
  CHECK_EQ(unw_get_proc_info_by_ip(space, (unw_word_t)outer, &by_ip, &sample), 0);
  CHECK(info.start_ip == (unw_word_t)outer && info.end_ip == by_ip.end_ip);
  char text[8] = "#######";
  unw_word_t offset;
  CHECK_EQ(unw_get_proc_name(&cursor, text + 1, 0, &offset), -UNW_ENOMEM);
  CHECK(strcmp(text, "#######") == 0 && info.start_ip + offset == reg_of(&cursor, UNW_REG_IP));
  CHECK_EQ(unw_get_proc_name_by_ip(space, (unw_word_t)outer, text, 8, &offset, &sample), 0);
  CHECK(strcmp(text, "outer") == 0 && offset == 0);
  CHECK_EQ(unw_get_elf_filename(&cursor, text, sizeof text, &offset), 0);
  CHECK(strcmp(text, "file") == 0 && offset == reg_of(&cursor, UNW_REG_IP));
}

static void resuming_installs_the_frame(unw_addr_space_t space) {
  unw_cursor_t cursor = first_frame(space);
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK(unw_set_reg(&cursor, SAVED_REGISTER, 5) == 0 && unw_set_reg(&cursor, UNW_REG_EH, 6) == 0);
  CHECK_EQ(sample.writes, 0);
  CHECK_EQ(unw_resume(&cursor), 0);
  CHECK(sample.resumes == 1 && sample.registers[SAVED_REGISTER] == 5 &&
        sample.registers[UNW_REG_EH] == 6);
  CHECK_TEXT(names_from(first_frame(space), 2), "outer main ");
}

static void a_table_may_end_at_a_page(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  unw_addr_space_t space =
      unw_create_addr_space(memcpy(pages + page - 64, slots, 64), __LITTLE_ENDIAN);
  munmap(pages, 2 * page);
  CHECK(unw_get_accessors(space)->access_mem == access_mem);
  CHECK_EQ(finds_in_a_walk(space), 2);
  unw_destroy_addr_space(space);
}

int main(void) {
  CHECK(unw_create_addr_space((unw_accessors_t*)slots, __BIG_ENDIAN) == NULL);
  unw_addr_space_t space = unw_create_addr_space((unw_accessors_t*)slots, 0);
  outer(NULL);
  rules_are_cached_when_asked(space);
  a_table_may_end_at_a_page();
  errors_come_back_unchanged(space);
  procedures_are_described(space);
  resuming_installs_the_frame(space);

  struct generated* made = generate();
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  sample.own_info = &info;
  outer((generated_function)made->plain);
  CHECK_TEXT(names_from(first_frame(space), 3), "? outer main ");
  unw_destroy_addr_space(space);

  START_HERE();
  CHECK_EQ(unw_init_remote(&cursor, unw_local_addr_space, &context), 0);
  CHECK_TEXT(name_of(&cursor), "main");
  return puts("ok") < 0;
}
