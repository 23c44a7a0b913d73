/* Walks a child of its own. The arguments are two plugins. */
#include <dlfcn.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "generated.h"

#ifdef OLD_HEADERS
int _UPT_get_elf_filename(unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*);
#endif
/* NOLINTNEXTLINE(readability-redundant-declaration): no header before 1.8.2 has it. */
unw_word_t _UPT_ptrauth_insn_mask(unw_addr_space_t, void*);

void __register_frame(void* section);
unw_word_t _U_dyn_info_list_addr(void);

static volatile unw_word_t mailbox = 1;

KEEP static void stop(void) { raise(SIGSTOP); }
KEEP static void on_signal(int) { stop(); }

KEEP static long never_returns(void) {
  stop();
  abort();
}

KEEP static void child(char** plugins) {
  CHECK_EQ(ptrace(PTRACE_TRACEME, 0, 0, 0), 0);
  stop();
  CHECK_EQ(mailbox, 2);
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  for (int i = 0; i < 3; i++) {
    void* plugin = dlopen(plugins[i % 2], RTLD_NOW);
    ((generated_function)dlsym(plugin, "enter"))(stop);
    dlclose(plugin);
  }
  struct generated* made = generate();
  unw_dyn_info_t info = by_regions(made->plain, made->framed, plain_ops, sizeof plain_ops);
  _U_dyn_register(&info);
  ((generated_function)made->plain)(stop);
  _U_dyn_cancel(&info);
  __register_frame(made->frames);
  ((generated_function)made->plain)(stop);
  _exit(never_returns());
}

static pid_t pid;
static unw_addr_space_t space;
static void* target;

/* Waits for the child's next stop, and gives the frame of `stop`. */
static unw_cursor_t next_stop(void) {
  int status;
  while (waitpid(pid, &status, 0) == pid && WSTOPSIG(status) == SIGUSR1) {
    ptrace(PTRACE_CONT, pid, 0, SIGUSR1);
  }
  CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
  unw_flush_cache(space, 0, 0);
  unw_cursor_t cursor;
  CHECK_EQ(unw_init_remote(&cursor, space, target), 0);
  step_to(&cursor, "stop");
  return cursor;
}

static void expect_stop(const char* names, int count) {
  unw_cursor_t cursor = next_stop();
  CHECK_TEXT(names_from(cursor, count), names);
  CHECK_TEXT(names_from(cursor, count), names);
  CHECK_EQ(_UPT_resume(space, &cursor, target), 0);
}

/* A forked child has everything at the same address as we do. */
static void check_callbacks(unw_cursor_t* cursor) {
  unw_proc_info_t info, ours;
  CHECK_EQ(unw_get_proc_info(cursor, &info), 0);
  CHECK_EQ(unw_get_proc_info_by_ip(unw_local_addr_space, (unw_word_t)stop, &ours, NULL), 0);
  CHECK(memcmp(&info, &ours, offsetof(unw_proc_info_t, extra)) == 0);
  CHECK_EQ(_UPT_find_proc_info(space, (unw_word_t)stop, &info, 1, target), 0);
  CHECK(info.end_ip == ours.end_ip && info.unwind_info != NULL);
  _UPT_put_unwind_info(space, &info, target);
  CHECK_EQ(_UPT_find_proc_info(space, 8, &info, 1, target), -UNW_ENOINFO);

  char text[4096], own_text[4096];
  unw_word_t value, own_value;
  CHECK_EQ(_UPT_get_proc_name(space, (unw_word_t)stop + 1, text, 3, &value, target), -UNW_ENOMEM);
  CHECK(strcmp(text, "st") == 0 && value == 1);
  const unw_word_t ip = reg_of(cursor, UNW_REG_IP);
  CHECK_EQ(unw_get_elf_filename_by_ip(unw_local_addr_space, ip, own_text, 4096, &own_value, NULL),
           0);
  CHECK_EQ(unw_get_elf_filename(cursor, text, sizeof text, &value), 0);
  CHECK(strcmp(text, own_text) == 0 && value == own_value);
  CHECK_EQ(_UPT_get_elf_filename(space, ip, text, sizeof text, &value, target), 0);
  CHECK(strcmp(text, own_text) == 0 && value == own_value);

  CHECK_EQ(_UPT_get_dyn_info_list_addr(space, &value, target), 0);
  CHECK_EQ(value, _U_dyn_info_list_addr());
  CHECK(_UPT_access_mem(space, (unw_word_t)&mailbox, &value, 0, target) == 0 && value++ == 1);
  CHECK_EQ(_UPT_access_mem(space, (unw_word_t)&mailbox, &value, 1, target), 0);
  CHECK_EQ(_UPT_access_mem(space, 8, &value, 0, target), -UNW_EINVAL);
  CHECK(_UPT_access_reg(space, UNW_REG_SP, &value, 0, target) == 0 &&
        value < reg_of(cursor, UNW_REG_SP));
  CHECK_EQ(_UPT_access_reg(space, 200, &value, 0, target), -UNW_EBADREG);
  unw_fpreg_t vector;
  CHECK_EQ(_UPT_access_fpreg(space, 200, &vector, 0, target), -UNW_EBADREG);
  CHECK_EQ(_UPT_ptrauth_insn_mask(space, target) & ip, 0);
}

#define HANDLE(arg) ((void**)(arg))[1]

static int wrapped_info(unw_addr_space_t in, unw_word_t ip, unw_proc_info_t* info, int need,
                        void* arg) {
  return _UPT_find_proc_info(in, ip, info, need, HANDLE(arg));
}

static int wrapped_mem(unw_addr_space_t in, unw_word_t at, unw_word_t* word, int write, void* arg) {
  return _UPT_access_mem(in, at, word, write, HANDLE(arg));
}

static int wrapped_reg(unw_addr_space_t in, int reg, unw_word_t* word, int write, void* arg) {
  return _UPT_access_reg(in, reg, word, write, HANDLE(arg));
}

static int wrapped_name(unw_addr_space_t in, unw_word_t ip, char* buffer, size_t size,
                        unw_word_t* offset, void* arg) {
  return _UPT_get_proc_name(in, ip, buffer, size, offset, HANDLE(arg));
}

/* The slots that are left as they were must not make `arg` count as a handle. */
static void check_a_copied_table_with_its_own_arg(void) {
  unw_accessors_t table = {0};
  memcpy(&table, &_UPT_accessors, 8 * sizeof(void*));
  table.find_proc_info = wrapped_info;
  table.access_mem = wrapped_mem;
  table.access_reg = wrapped_reg;
  table.get_proc_name = wrapped_name;
  unw_addr_space_t wrapped = unw_create_addr_space(&table, 0);
  void* arg[] = {NULL, target};
  unw_cursor_t cursor;
  CHECK_EQ(unw_init_remote(&cursor, wrapped, arg), 0);
  step_to(&cursor, "stop");
  CHECK_TEXT(names_from(cursor, 4), "stop child trace main ");
  unw_destroy_addr_space(wrapped);
}

KEEP static void trace(unw_caching_policy_t policy, char** plugins) {
  if ((pid = fork()) == 0) child(plugins);
  space = unw_create_addr_space(&_UPT_accessors, 0);
  target = _UPT_create(pid);
  unw_set_caching_policy(space, policy);

  unw_cursor_t cursor = next_stop();
  CHECK_TEXT(names_from(cursor, 4), "stop child trace main ");
  check_callbacks(&cursor);
  check_a_copied_table_with_its_own_arg();
  step_to(&cursor, "_start");
  CHECK_EQ(unw_step(&cursor), 0);
  _UPT_resume(space, &cursor, target);

  cursor = next_stop();
  for (int steps = 2 + marks_interrupted_frame; steps > 0; steps--) CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(unw_is_signal_frame(&cursor), 1);
  step_to(&cursor, "child");
  _UPT_resume(space, &cursor, target);

  expect_stop("stop small enter child ", 4);
  expect_stop("stop large enter child ", 4);
  expect_stop("stop small enter child ", 4);
  expect_stop("stop generated child ", 3);
  expect_stop("stop ? child ", 3);

  cursor = next_stop();
  step_to(&cursor, "child");
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_EH, 42), 0);
  CHECK_EQ(unw_resume(&cursor), 0);
  int status;
  CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 42);
  CHECK_EQ(unw_init_remote(&cursor, space, target), -UNW_EBADREG);
  _UPT_destroy(target);
  unw_destroy_addr_space(space);
}

int main(int, char** argv) {
  trace(UNW_CACHE_NONE, argv + 1);
  trace(UNW_CACHE_GLOBAL, argv + 1);
  return puts("ok") < 0;
}
