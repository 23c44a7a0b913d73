/* What the test programs share. They are built against our headers and against Debian's. */
#ifndef CHECK_H
#define CHECK_H

#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
/* For labels of inline assembly, which cannot be reached through the global offset table. */
#define LABEL __attribute__((visibility("hidden")))

#define CHECK(condition) \
  ((condition) ? (void)0 \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(1)))

#define CHECK_EQ(left, right)                                                            \
  do {                                                                                   \
    long long got = (long long)(left), wanted = (long long)(right);                      \
    if (got != wanted) fprintf(stderr, "got %lld (%llx), not %llx\n", got, got, wanted); \
    CHECK(got == wanted && #left);                                                       \
  } while (0)

#define CHECK_TEXT(left, right)                                                  \
  do {                                                                           \
    const char* text_got = (left);                                               \
    if (strcmp(text_got, right) != 0) fprintf(stderr, "got \"%s\"\n", text_got); \
    CHECK(strcmp(text_got, right) == 0);                                         \
  } while (0)

#ifndef unw_get_proc_name_by_ip
/* What release 1.8 added. */
#define OLD_HEADERS
struct dl_phdr_info;
#define unw_get_elf_filename UNW_OBJ(get_elf_filename)
#define unw_get_elf_filename_by_ip UNW_OBJ(get_elf_filename_by_ip)
#define unw_get_proc_info_in_range UNW_OBJ(get_proc_info_in_range)
#define unw_get_proc_name_by_ip UNW_OBJ(get_proc_name_by_ip)
#define unw_set_iterate_phdr_function UNW_OBJ(set_iterate_phdr_function)
int unw_get_elf_filename(unw_cursor_t*, char*, size_t, unw_word_t*);
int unw_get_elf_filename_by_ip(unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*);
int unw_get_proc_info_in_range(unw_word_t, unw_word_t, unw_word_t, unw_word_t, unw_word_t,
                               unw_word_t, unw_addr_space_t, unw_word_t, unw_proc_info_t*, int,
                               void*);
int unw_get_proc_name_by_ip(unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*);
void unw_set_iterate_phdr_function(unw_addr_space_t,
                                   int (*)(int (*)(struct dl_phdr_info*, size_t, void*), void*));
int unw_backtrace2(void**, int, unw_context_t*, int);
#endif

#ifndef unw_is_plt_entry
/* And 1.8.2. */
#define unw_is_plt_entry UNW_OBJ(is_plt_entry)
int unw_is_plt_entry(unw_cursor_t*);
#endif

#ifdef __x86_64__
#define PC_REGISTER UNW_X86_64_RIP
#define FP_REGISTER UNW_X86_64_RBP
#define SAVED_REGISTER UNW_X86_64_RBX
#define SAVED_REGISTER_NAME "rbx"
#define CONTEXT_PC(context) ((context).uc_mcontext.gregs[REG_RIP])
enum { marks_interrupted_frame = 1 };
#else
#define PC_REGISTER UNW_AARCH64_PC
#define FP_REGISTER UNW_AARCH64_X29
#define SAVED_REGISTER UNW_AARCH64_X19
#define SAVED_REGISTER_NAME "x19"
#define CONTEXT_PC(context) ((context).uc_mcontext.pc)
enum { marks_interrupted_frame = 0 };
#endif

/* Declares `cursor`, at the frame of the function that this is written in. */
#define START_HERE()        \
  unw_context_t context;    \
  unw_cursor_t cursor;      \
  unw_getcontext(&context); \
  CHECK_EQ(unw_init_local(&cursor, &context), 0)

static inline unw_word_t reg_of(unw_cursor_t* cursor, int reg) {
  unw_word_t value = 0;
  CHECK_EQ(unw_get_reg(cursor, reg, &value), 0);
  return value;
}

/* "?" if there is none. */
static inline const char* name_of(unw_cursor_t* cursor) {
  static __thread char name[128];
  return unw_get_proc_name(cursor, name, sizeof name, NULL) == 0 ? name : "?";
}

static inline void step_to(unw_cursor_t* cursor, const char* name) {
  while (strcmp(name_of(cursor), name) != 0) CHECK_EQ(unw_step(cursor), 1);
}

/* The names of up to `count` frames, each followed by a space. */
static inline const char* names_from(unw_cursor_t cursor, int count) {
  static __thread char names[2048];
  names[0] = '\0';
  do {
    strcat(strcat(names, name_of(&cursor)), " ");
  } while (--count > 0 && unw_step(&cursor) > 0);
  return names;
}

#endif
