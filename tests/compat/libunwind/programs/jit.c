/* Registered code, seen by a local cursor, the fast walk and an address space with callbacks. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "generated.h"

void __register_frame(void* section);
void __deregister_frame(void* section);
#define search_table UNW_OBJ(dwarf_search_unwind_table)
int search_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);

static struct generated* made;
static unw_word_t start;
static int format;
static const char* name;

static void check_cursor(unw_cursor_t* cursor) {
  CHECK_EQ(unw_step(cursor), 1);
  CHECK_TEXT(name_of(cursor), name);
  CHECK_EQ(reg_of(cursor, SAVED_REGISTER), 0x77);
  unw_proc_info_t info;
  CHECK_EQ(unw_get_proc_info(cursor, &info), 0);
  CHECK(info.start_ip == start && info.end_ip == (start == made->plain ? made->framed : made->end));
  CHECK(info.format == format && info.handler == (format == UNW_INFO_FORMAT_DYNAMIC ? 88 : 0));
  if (name[0] != '?') {
    char cut[4];
    unw_word_t offset;
    CHECK_EQ(unw_get_proc_name(cursor, cut, sizeof cut, &offset), -UNW_ENOMEM);
    CHECK(strcmp(cut, "gen") == 0 && start + offset == reg_of(cursor, UNW_REG_IP) && info.gp == 99);
  }
  CHECK_EQ(unw_step(cursor), 1);
  CHECK_TEXT(name_of(cursor), "call");
  CHECK_EQ(reg_of(cursor, SAVED_REGISTER), 1234);
}

#ifndef UNW_LOCAL_ONLY
static int knows_no_generated_code(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                                   int need, void* arg) {
  if (ip - (unw_word_t)made < sizeof *made) return -UNW_ENOINFO;
  return unw_get_accessors(unw_local_addr_space)->find_proc_info(space, ip, info, need, arg);
}
#endif

KEEP static void expect_crossing(void) {
  START_HERE();
  check_cursor(&cursor);
  void* addresses[3];
  CHECK_EQ(unw_backtrace(addresses, 3), 3);
  CHECK_EQ(addresses[2], reg_of(&cursor, UNW_REG_IP));
#ifndef UNW_LOCAL_ONLY
  unw_accessors_t accessors = *unw_get_accessors(unw_local_addr_space);
  accessors.find_proc_info = knows_no_generated_code;
  unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
  CHECK_EQ(unw_init_remote(&cursor, space, &context), 0);
  check_cursor(&cursor);
  unw_destroy_addr_space(space);
#endif
}

static int expected_error;

KEEP static void expect_error(void) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(unw_step(&cursor), expected_error);
}

KEEP static void call(unw_word_t function, void (*callee)(void)) {
  register long held __asm__(SAVED_REGISTER_NAME) = 1234;
  __asm__ volatile("" : "+r"(held));
  ((generated_function)function)(callee);
  __asm__ volatile("" : "+r"(held));
}

static int is_known(unw_word_t address) {
  unw_proc_info_t info;
  return unw_get_proc_info_by_ip(unw_local_addr_space, address, &info, NULL) == 0;
}

static void try_registration(unw_dyn_info_t info, void (*callee)(void)) {
  start = info.start_ip;
  format = info.format == UNW_INFO_FORMAT_DYNAMIC ? info.format : UNW_INFO_FORMAT_TABLE;
  name = "generated";
  CHECK(!is_known(start));
  _U_dyn_register(&info);
  call(start, callee);
  _U_dyn_cancel(&info);
  _U_dyn_cancel(&info);
  CHECK(!is_known(start));
}

/* Before 1.6 and after 1.8 the union has the place of `load_offset`. Nothing readable follows. */
static void try_without_load_offset(unw_dyn_info_t info) {
  const size_t page = sysconf(_SC_PAGESIZE), head = offsetof(unw_dyn_info_t, load_offset);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  char* shorter = pages + page - head - sizeof info.u;
  memcpy(shorter, &info, head);
  memcpy(shorter + head, &info.u, sizeof info.u);
  start = info.start_ip;
  format = info.format == UNW_INFO_FORMAT_DYNAMIC ? info.format : UNW_INFO_FORMAT_TABLE;
  _U_dyn_register((void*)shorter);
  call(start, expect_crossing);
  _U_dyn_cancel((void*)shorter);
  CHECK(!is_known(start));
  if (info.format == UNW_INFO_FORMAT_DYNAMIC) return;
  unw_proc_info_t found;
  CHECK_EQ(search_table(unw_local_addr_space, start + 4, (void*)shorter, &found, 0, NULL), 0);
  CHECK_EQ(found.start_ip, start);
}

static void both_layouts_are_read(void) {
  const unw_dyn_info_t infos[] = {
      by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops),
      by_table(made, UNW_INFO_FORMAT_REMOTE_TABLE)};
  for (size_t index = 0; index < sizeof infos / sizeof *infos; index++) {
    unw_dyn_info_t info = infos[index];
    /* Programs written before this field existed leave it unset. */
    info.load_offset = (unw_word_t)&info;
    try_registration(info, expect_crossing);
    try_without_load_offset(info);
  }
}

/* The prologue, a region that labels the state and then loses it, and one that copies it back. */
static void states_are_labelled_and_copied(void) {
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, 3 * sizeof *plain_ops);
  unw_dyn_op_t lose[2], copy[2];
  _U_dyn_op_pop_frames(&lose[0], _U_QP_TRUE, 0, 1);
  _U_dyn_op_label_state(&lose[1], 7);
  _U_dyn_op_copy_state(&copy[0], 7);
  _U_dyn_op_stop(&copy[1]);
  unw_dyn_region_info_t* first = info.u.pi.regions;
  const int rest = first->insn_count - prologue_length - 1;
  first->insn_count = prologue_length;
  first->next = new_region(1, lose, sizeof lose);
  first->next->next = new_region(-rest, copy, sizeof copy);
  try_registration(info, expect_crossing);
}

static void damage_is_reported(void) {
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  info.u.pi.regions->insn_count = info.u.pi.regions->op_count = 0;
  info.u.pi.regions->next = info.u.pi.regions;
  expected_error = -UNW_EBADFRAME;
  try_registration(info, expect_error);
  info.u.pi.regions = (void*)8;
  try_registration(info, expect_error);

  expected_error = -UNW_EBADVERSION;
  try_registration(by_table(made, UNW_INFO_FORMAT_ARM_EXIDX), expect_error);
  made->frames[8] = 9;
  info = by_table(made, UNW_INFO_FORMAT_REMOTE_TABLE);
  try_registration(info, expect_error);
  unw_proc_info_t found;
  _U_dyn_register(&info);
  CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, start, &found, NULL), -UNW_EBADVERSION);
  _U_dyn_cancel(&info);
  made->frames[8] = 1;
}

static void frames_announced_to_libgcc_are_seen(void) {
  start = made->plain;
  format = UNW_INFO_FORMAT_TABLE;
  name = "?";
  for (int round = 0; round < 2; round++) {
    __register_frame(made->frames);
    call(start, expect_crossing);
    CHECK_EQ(_Unwind_FindEnclosingFunction((char*)start + 4), start);
    __deregister_frame(made->frames);
    CHECK(!is_known(start) && _Unwind_FindEnclosingFunction((char*)start + 4) == NULL);
  }
}

static volatile int is_done;

static void* churn(void* unused) {
  while (!is_done) {
    unw_dyn_info_t* infos = calloc(64, sizeof *infos);
    for (int i = 0; i < 64; i++) {
      infos[i].end_ip = 1 + (infos[i].start_ip = made->end + i);
      _U_dyn_register(&infos[i]);
    }
    for (int i = 0; i < 64; i++) _U_dyn_cancel(&infos[i * 7 % 64]);
    free(infos);
  }
  return unused;
}

static void others_come_and_go_meanwhile(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, churn, NULL);
  unw_dyn_info_t info = by_table(made, UNW_INFO_FORMAT_TABLE);
  for (int round = 0; round < 3000; round++) {
    _U_dyn_register(&info);
    CHECK(is_known(made->plain));
    _U_dyn_cancel(&info);
    CHECK(!is_known(made->plain));
  }
  is_done = 1;
  pthread_join(thread, NULL);
}

/* Without malloc, in which fork would make it wait. */
static void* register_again_and_again(void* info) {
  while (!is_done) {
    _U_dyn_register(info);
    _U_dyn_cancel(info);
  }
  return NULL;
}

static void a_child_can_register_whenever_it_was_forked(void) {
  unw_dyn_info_t other = {.start_ip = made->end, .end_ip = made->end + 1};
  unw_dyn_info_t info = by_table(made, UNW_INFO_FORMAT_TABLE);
  pthread_t thread;
  is_done = 0;
  pthread_create(&thread, NULL, register_again_and_again, &other);
  for (int round = 0; round < 20; round++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _U_dyn_register(&info);
      _exit(!is_known(made->plain));
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK_EQ(status, 0);
  }
  is_done = 1;
  pthread_join(thread, NULL);
}

/* More than the library's index holds. */
static void very_many_are_all_found(void) {
  enum { count = 270000, base = 0x10000 };
  unw_dyn_info_t* infos = calloc(count, sizeof *infos);
  for (int i = 0; i < count; i++) {
    infos[i].end_ip = 1 + (infos[i].start_ip = base + 2 * i);
    _U_dyn_register(&infos[i]);
    if (i % 50000 == 0) CHECK(is_known(base) && is_known(base + 2 * i) && !is_known(base + 1));
  }
  CHECK(is_known(base) && is_known(base + 2 * (count - 1)));
  for (int i = 0; i < count; i++) _U_dyn_cancel(&infos[i]);
  CHECK(!is_known(base) && !is_known(base + 2 * (count - 1)));
}

int main(void) {
  made = generate();
  try_registration(by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops),
                   expect_crossing);
  try_registration(by_regions(made->framed, made->end, framed_ops, sizeof framed_ops),
                   expect_crossing);
  try_registration(by_table(made, UNW_INFO_FORMAT_TABLE), expect_crossing);
  try_registration(by_table(made, UNW_INFO_FORMAT_REMOTE_TABLE), expect_crossing);
  try_registration(by_table(made, UNW_INFO_FORMAT_IP_OFFSET), expect_crossing);
  both_layouts_are_read();
  states_are_labelled_and_copied();
  damage_is_reported();
  frames_announced_to_libgcc_are_seen();
  others_come_and_go_meanwhile();
  a_child_can_register_whenever_it_was_forked();
  very_many_are_all_found();
  return puts("ok") < 0;
}
