/* Names, ranges and files of this process's procedures. Needs -fexceptions. */
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

LABEL extern const char sized_end[];
LABEL void sized(void (*callee)(void));

/* `sized` ends with its call, so that the return address is already the next function's. */
__asm__(
    ".text\n.p2align 2\n.type sized, %function\nsized: .cfi_startproc\n"
#ifdef __x86_64__
    "push %rax; .cfi_def_cfa_offset 16; call *%rdi\n"
#else
    "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -8; blr x0\n"
#endif
    ".cfi_endproc\n.size sized, . - sized\n"
    ".type without_cfi, %function\nsized_end: without_cfi: nop; nop\n"
    ".size without_cfi, . - without_cfi\n.zero 16");

static jmp_buf back;

KEEP static void look_at_sized(void) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  unw_proc_info_t info;
  memset(&info, 0x55, sizeof info);
  CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
  CHECK(info.start_ip == (unw_word_t)sized && info.end_ip == (unw_word_t)sized_end);
  CHECK(info.lsda == 0 && info.handler == 0 && info.flags == 0 && info.unwind_info == NULL);
  CHECK(info.format == UNW_INFO_FORMAT_TABLE && info.extra.unused == 0x55);
  for (const ElfW(Dyn)* entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_PLTGOT) CHECK_EQ(info.gp, entry->d_un.d_ptr);
  }

  for (size_t size = 0; size <= sizeof "sized"; size++) {
    char text[] = "##########";
    unw_word_t offset = 0;
    CHECK_EQ(unw_get_proc_name(&cursor, text + 1, size, &offset),
             size == sizeof "sized" ? 0 : -UNW_ENOMEM);
    CHECK_EQ((unw_word_t)sized + offset, reg_of(&cursor, UNW_REG_IP));
    CHECK(text[0] == '#' && text[1 + size] == '#');
    CHECK(size == 0 || (strncmp(text + 1, "sized", size - 1) == 0 && text[size] == '\0'));
  }

  /* The same address as an interrupted instruction. */
  CONTEXT_PC(context) = (unw_word_t)sized_end;
  CHECK_EQ(unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME), 0);
  CHECK_TEXT(name_of(&cursor), "without_cfi");
  memset(&info, 0x55, sizeof info);
  CHECK_EQ(unw_get_proc_info(&cursor, &info), -UNW_ENOINFO);
  CHECK(info.start_ip == 0 && info.end_ip == 0 && info.unwind_info == NULL);
  longjmp(back, 1);
}

static void no_name_is_invented(void) {
  const void* anonymous = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const unw_word_t nameless[] = {(unw_word_t)sized_end + 12, (unw_word_t)anonymous, 8, -1};
  for (int i = 0; i < 4; i++) {
    char name[16] = "unchanged";
    unw_word_t offset = 77;
    unw_proc_info_t info;
    CHECK_EQ(unw_get_proc_name_by_ip(unw_local_addr_space, nameless[i], name, 16, &offset, NULL),
             -UNW_ENOINFO);
    CHECK(name[0] == '\0' && offset == 77);
    CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, nameless[i], &info, NULL), -UNW_ENOINFO);
  }
}

static void clean_up(int* unused) { __asm__ volatile("" : : "r"(unused)); }

KEEP static void look_at_handler(void) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  unw_proc_info_t info;
  CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
  CHECK_EQ(info.handler, dlsym(RTLD_DEFAULT, "__gcc_personality_v0"));
  /* An exception table starts by saying that its landing pads count from the function. */
  CHECK(info.lsda != 0 && *(const unsigned char*)info.lsda == 0xff);
}

KEEP static void handlers_are_reported(void) {
  int guard __attribute__((cleanup(clean_up))) = 0;
  look_at_handler();
}

#ifdef __x86_64__
__attribute__((cold, noipa)) static void look_at_cold_part(unw_word_t hot) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  unw_proc_info_t info;
  unw_word_t offset;
  char name[32];
  CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
  CHECK_EQ(unw_get_proc_name(&cursor, name, sizeof name, &offset), 0);
  CHECK_TEXT(name, "split.cold");
  CHECK(info.start_ip != hot && info.start_ip + offset == reg_of(&cursor, UNW_REG_IP));
}

KEEP static void split(int rarely) {
  if (getpid() == rarely) look_at_cold_part((unw_word_t)split);
  getppid();
}

static void the_vdso_is_named(void) {
  void* vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
  const unw_word_t address = (unw_word_t)dlsym(vdso, "__vdso_time");
  char name[32];
  unw_word_t offset;
  unw_proc_info_t info;
  CHECK_EQ(unw_get_proc_name_by_ip(unw_local_addr_space, address + 1, name, 32, &offset, NULL), 0);
  CHECK(strstr(name, "time") != NULL && offset == 1);
  CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, address, &info, NULL), 0);
  CHECK(info.start_ip == address && info.gp == 0);
}
#endif

KEEP static void the_file_has_the_same_code(void) {
  START_HERE();
  for (int frame = 0; frame < 3; frame++, unw_step(&cursor)) {
    char path[4096], again[4096], code[8];
    unw_word_t offset, offset_again;
    const unw_word_t ip = reg_of(&cursor, UNW_REG_IP);
    CHECK_EQ(unw_get_elf_filename(&cursor, path, sizeof path, &offset), 0);
    CHECK_EQ(pread(open(path, O_RDONLY), code, sizeof code, offset), sizeof code);
    CHECK(memcmp(code, (void*)ip, sizeof code) == 0);
    CHECK_EQ(unw_get_elf_filename_by_ip(unw_local_addr_space, ip, again, 4096, &offset_again, NULL),
             0);
    CHECK(strcmp(path, again) == 0 && offset == offset_again);
    CHECK_EQ(unw_get_elf_filename(&cursor, again, 3, NULL), -UNW_ENOMEM);
    CHECK_EQ(strlen(again), 2);
  }
}

static void plt_entries_are_recognised(void) {
  START_HERE();
  CHECK_EQ(unw_is_plt_entry(&cursor), 0);
#ifdef __x86_64__
  __asm__("lea getuid@PLT(%%rip), %0" : "=r"(CONTEXT_PC(context)));
#else
  const int32_t* branch;
  __asm__("adr %0, 1f; b 2f; 1: b getuid; 2:" : "=r"(branch));
  CONTEXT_PC(context) = (unw_word_t)(branch + ((int32_t)((uint32_t)*branch << 6) >> 6) + 1);
#endif
  CHECK_EQ(unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME), 0);
  CHECK_EQ(unw_is_plt_entry(&cursor), 1);
}

/* A copy of this program, mapped as a loader of the program's own would do it. */
static struct dl_phdr_info copy;

static int list_copy(int (*visit)(struct dl_phdr_info*, size_t, void*), void* data) {
  return visit(&copy, sizeof copy, data);
}

static void another_loader_is_asked(void) {
  extern const ElfW(Ehdr) __ehdr_start;
  extern const char _end[];
  const char* original = (const char*)&__ehdr_start;
  char* image =
      mmap(NULL, _end - original, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  copy = (struct dl_phdr_info){(unw_word_t)image, "copy", (void*)(image + __ehdr_start.e_phoff),
                               __ehdr_start.e_phnum};
  for (int i = 0; i < copy.dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = (const ElfW(Phdr)*)(original + __ehdr_start.e_phoff) + i;
    if (segment->p_type != PT_LOAD) continue;
    memcpy(image + segment->p_vaddr, original + segment->p_vaddr, segment->p_filesz);
  }
  const unw_word_t shift = image - original;
  unw_proc_info_t info;
  CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, (unw_word_t)sized + shift, &info, NULL),
           -UNW_ENOINFO);
  unw_set_iterate_phdr_function(unw_local_addr_space, list_copy);
  CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, (unw_word_t)sized + shift, &info, NULL),
           0);
  CHECK_EQ(info.end_ip, (unw_word_t)sized_end + shift);
  START_HERE();
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_IP, reg_of(&cursor, UNW_REG_IP) + shift), 0);
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_TEXT(name_of(&cursor), "main");
}

/* The first calls are made by a signal handler that has interrupted malloc. */
static volatile int in_malloc;
void* __libc_malloc(size_t size);
void* malloc(size_t size) {
  CHECK(!in_malloc);
  in_malloc = 1;
  if (size == 12345) raise(SIGUSR1);
  in_malloc = 0;
  return __libc_malloc(size);
}

static void on_signal(int number) {
  START_HERE();
  unw_proc_info_t info;
  step_to(&cursor, "malloc");
  CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
  CHECK(info.start_ip == (unw_word_t)malloc && number == SIGUSR1);
}

int main(void) {
  signal(SIGUSR1, on_signal);
  void* volatile block = malloc(12345);
  free(block);
  if (setjmp(back) == 0) sized(look_at_sized);
  no_name_is_invented();
  handlers_are_reported();
#ifdef __x86_64__
  split(getpid());
  the_vdso_is_named();
#endif
  the_file_has_the_same_code();
  plt_entries_are_recognised();
  void (*volatile not_inlined)(void) = another_loader_is_asked;
  not_inlined();
  return puts("ok") < 0;
}
