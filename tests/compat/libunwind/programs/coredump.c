/* With no argument, stops in two threads, to be dumped. Otherwise reads the core of that, given
 * the path to which the program has been moved since. */
#include <elf.h>
#include <libunwind-coredump.h>
#include <pthread.h>
#include <signal.h>

#include "generated.h"

#ifdef OLD_HEADERS
int _UCD_get_elf_filename(unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*);
#endif

static pthread_barrier_t both_ready;

KEEP static void crash(void) { raise(SIGABRT); }

KEEP static void* second_thread(void* unused) {
  pthread_barrier_wait(&both_ready);
  pause();
  return unused;
}

KEEP static void victim(void) {
  pthread_t thread;
  pthread_barrier_init(&both_ready, NULL, 2);
  pthread_create(&thread, NULL, second_thread, NULL);
  pthread_barrier_wait(&both_ready);
  struct generated* made = generate();
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  _U_dyn_register(&info);
  ((generated_function)made->plain)(crash);
}

/* The index of the last of the core's segments that starts at or below `address`. */
static int segment_near(const char* path, unw_word_t address) {
  FILE* file = fopen(path, "rb");
  Elf64_Ehdr header;
  Elf64_Phdr segment;
  CHECK(fread(&header, sizeof header, 1, file) == 1 && fseek(file, header.e_phoff, SEEK_SET) == 0);
  int found = -1;
  for (int i = 0; i < header.e_phnum && fread(&segment, sizeof segment, 1, file) == 1; i++) {
    if (segment.p_type == PT_LOAD && segment.p_vaddr <= address) found = i;
  }
  return found;
}

static void check_callbacks(unw_addr_space_t space, struct UCD_info* core, unw_cursor_t* cursor) {
  const unw_word_t ip = reg_of(cursor, UNW_REG_IP);
  unw_proc_info_t info;
  unw_word_t value;
  unw_fpreg_t vector;
  char text[4096];
  CHECK_EQ(_UCD_find_proc_info(space, ip - 1, &info, 1, core), 0);
  _UCD_put_unwind_info(space, &info, core);
  CHECK_EQ(_UCD_get_proc_name(space, ip - 1, text, sizeof text, &value, core), 0);
  CHECK(strcmp(text, "crash") == 0 && info.start_ip + value == ip - 1);
  CHECK(_UCD_access_mem(space, info.start_ip, &value, 0, core) == 0 &&
        memcmp(&value, crash, 4) == 0);
  CHECK_EQ(_UCD_access_mem(space, info.start_ip, &value, 1, core), -UNW_EINVAL);
  CHECK(_UCD_access_reg(space, UNW_REG_SP, &value, 0, core) == 0 &&
        value < reg_of(cursor, UNW_REG_SP));
  CHECK_EQ(_UCD_access_fpreg(space, 0, &vector, 0, core), -UNW_EINVAL);
  CHECK(_UCD_get_dyn_info_list_addr(space, &value, core) == 0 && value != 0);
  CHECK(_UCD_get_elf_filename(space, ip, text, sizeof text, &value, core) == 0 &&
        strstr(text, "/coredump"));
  CHECK(unw_get_elf_filename(cursor, text, sizeof text, &value) == 0 && strstr(text, "/coredump"));
  CHECK_EQ(_UCD_resume(space, cursor, core), -UNW_EINVAL);
}

static void read_core(const char* path, const char* program, int by_segment) {
  struct UCD_info* core = _UCD_create(path);
  CHECK(core != NULL && _UCD_get_num_threads(core) == 2 && _UCD_get_cursig(core) == SIGABRT);
  unw_addr_space_t space = unw_create_addr_space(&_UCD_accessors, 0);
  unw_cursor_t cursor;
  CHECK_EQ(unw_init_remote(&cursor, space, core), 0);
  char file[4096];
  while (unw_get_elf_filename(&cursor, file, sizeof file, NULL) == 0 && strstr(file, "/libc.so")) {
    CHECK_EQ(unw_step(&cursor), 1);
  }
  CHECK_TEXT(name_of(&cursor), "?");
  const unw_word_t ip = reg_of(&cursor, UNW_REG_IP);
  CHECK_EQ(_UCD_add_backing_file_at_vaddr(core, ip, "/bin/sh"), -1);
  CHECK_EQ(_UCD_add_backing_file_at_segment(core, 100000, program), -1);
  CHECK_EQ(by_segment ? _UCD_add_backing_file_at_segment(core, segment_near(path, ip), program)
                      : _UCD_add_backing_file_at_vaddr(core, ip, program),
           0);
  CHECK_TEXT(names_from(cursor, 4), "crash generated victim main ");
  check_callbacks(space, core, &cursor);

  const pid_t first = _UCD_get_pid(core);
  _UCD_select_thread(core, 1);
  _UCD_select_thread(core, 2);
  CHECK(first > 0 && _UCD_get_pid(core) != first);
  CHECK_EQ(unw_init_remote(&cursor, space, core), 0);
  step_to(&cursor, "second_thread");
  unw_destroy_addr_space(space);
  _UCD_destroy(core);
}

int main(int argc, char** argv) {
  if (argc == 1) victim();
  CHECK(_UCD_create(argv[2]) == NULL && _UCD_create("/no/such/file") == NULL);
  read_core(argv[1], argv[2], 0);
  read_core(argv[1], argv[2], 1);
  return puts("ok") < 0;
}
