/* Unwinds copies of its own stack, and compares with a capture from the same context. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unspool/unwinder.h>

#include "unwind/programs/check.h"
#include "unwind/programs/frame_kinds.h"

static unspool_unwinder* unwinder;
static unspool_registers registers;
static char copy[1 << 21];
static size_t copy_size;
static struct trace captured, unwound;
static unspool_address_kind captured_kinds[max_frames], kinds[max_frames];
static volatile int has_sample;

static void take_sample(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  if (has_sample) return;
  const mcontext_t* saved = &((ucontext_t*)context)->uc_mcontext;
#ifdef __x86_64__
  static const int by_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                  REG_R12, REG_R13, REG_R14, REG_R15};
  registers = (unspool_registers){saved->gregs[REG_RIP], saved->gregs[REG_RSP], 0, 0, 0xffff};
  for (int number = 0; number < 16; ++number)
    registers.others[number] = saved->gregs[by_number[number]];
#else
  registers = (unspool_registers){saved->pc, saved->sp, 0, 0, 0x7fffffff};
  memcpy(registers.others, saved->regs, sizeof saved->regs);
#endif
  copy_size = (uintptr_t)environ - registers.sp;
  CHECK(copy_size <= sizeof copy);
  memcpy(copy, (void*)registers.sp, copy_size);
  capture_context(&captured, context);
  for (size_t index = 0; index < captured.count; ++index)
    captured_kinds[index] = unspool_kind_at(captured.addresses, index, &captured.walk);
  has_sample = 1;
}

FRAME void sample_now(const struct shadow_stack* shadow) {
  (void)shadow;
  has_sample = 0;
  raise(SIGPROF);
  NO_TAIL_CALL();
}

static void unwind(unspool_sample sample) {
  sample.size = sizeof sample;
  sample.registers = &registers;
  unwound.count =
      unspool_unwind(unwinder, &sample, unwound.addresses, kinds, max_frames, &unwound.walk);
}

static void unwind_copy(void) { unwind((unspool_sample){.stack = copy, .stack_size = copy_size}); }

static int starts_as_captured(void) {
  return unwound.count <= captured.count &&
         memcmp(unwound.addresses, captured.addresses, unwound.count * sizeof(uintptr_t)) == 0;
}

static void check_as_captured(void) {
  if (unwound.count != captured.count || !starts_as_captured() ||
      unwound.walk.stop != captured.walk.stop) {
    unspool_print(STDERR_FILENO, unwound.addresses, unwound.count, &unwound.walk);
    unspool_print(STDERR_FILENO, captured.addresses, captured.count, &captured.walk);
    fail(__FILE__, __LINE__, "the copy's trace, above, equals the capture below it");
  }
  CHECK(memcmp(kinds, captured_kinds, captured.count * sizeof *kinds) == 0);
}

/* As a profiler hears of them: by their executable mappings. */
static void add_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
    line[strcspn(line, "\n")] = '\0';
    const char* rights = strstr(line, " r-xp ");
    if (rights == NULL) continue;
    char* end = NULL;
    unspool_module module = {sizeof module, strchr(line, '/'),
                             .code_address = strtoull(line, &end, 16),
                             .code_offset = strtoull(rights + 6, NULL, 16)};
    if (module.code_address == getauxval(AT_SYSINFO_EHDR)) {
      module.bytes = (void*)module.code_address;
      module.byte_count = strtoull(end + 1, NULL, 16) - module.code_address;
    }
    if (module.path != NULL || module.bytes != NULL)
      CHECK(unspool_unwinder_add_module(unwinder, &module, NULL) == 0);
  }
  fclose(maps);
}

static void set_up(void) {
  handle(SIGPROF, take_sample, 0);
  unwinder = unspool_unwinder_create(NULL, NULL);
  add_mappings();
}

static int compare(const void* left, const void* right) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return *(const int*)left - *(const int*)right;
}

static void sort_something(const struct shadow_stack* shadow) {
  int numbers[] = {3, 1, (int)shadow->count, 2};
  qsort(numbers, 4, sizeof *numbers, compare);
}

/* Prologues, epilogues, the PLT and the vDSO all get their share. */
static void at_any_instruction(char** arguments) {
  (void)arguments;
  set_up();
  kinds_run(sort_something);
  const struct itimerval beat = {{0, 200}, {0, 200}};
  handle(SIGALRM, take_sample, 0);
  setitimer(ITIMER_REAL, &beat, NULL);
  for (int count = 0; count < 2000; ++count) {
    for (has_sample = 0; !has_sample;) kinds_run(sort_something);
    if (captured.walk.stop != UNSPOOL_STOP_END_OF_STACK || captured.walk.guessed != 0) continue;
    unwind_copy();
    check_as_captured();
  }
  const unspool_cache_counts* counts = unspool_unwinder_counts(unwinder);
  CHECK(counts->hits > 5000 && counts->hits > 3 * counts->misses);
}

/* qemu-user has the signal's trampoline on a page that is in no module. */
static uintptr_t trampoline_page;

static int read_trampoline(uint64_t address, void* buffer, size_t size, void* context) {
  (void)context;
  const uint64_t offset = address - trampoline_page;
  if (trampoline_page == 0 || offset > 4096 || size > 4096 - offset) return -1;
  memcpy(buffer, (void*)address, size);
  return 0;
}

static int read_copy(uint64_t address, void* buffer, size_t size, void* calls) {
  ++*(int*)calls;
  const uint64_t offset = address - registers.sp;
  if (offset > copy_size || size > copy_size - offset)
    return read_trampoline(address, buffer, size, NULL);
  memcpy(buffer, copy + offset, size);
  return 0;
}

static void sample_in_handler(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
#ifdef EMULATED
  trampoline_page = (uintptr_t)__builtin_return_address(0) & -4096;
#endif
  kinds_run(sample_now);
}

static void by_callback_and_in_part(char** arguments) {
  (void)arguments;
  set_up();
  handle(SIGUSR1, sample_in_handler, 0);
  raise(SIGUSR1);
  int calls = 0;
  unwind((unspool_sample){.read = read_copy, .read_context = &calls});
  check_as_captured();
  const unspool_cache_counts cold = *unspool_unwinder_counts(unwinder);
  CHECK(calls > 0 && cold.hits + cold.misses == captured.count && cold.misses > 5);
  unwind((unspool_sample){.stack = copy + 64,
                          .stack_size = 512,
                          .stack_address = registers.sp + 64,
                          .read = read_copy,
                          .read_context = &calls});
  check_as_captured();
  CHECK(unspool_unwinder_counts(unwinder)->hits >= cold.hits + captured.count - 2);

  for (size_t size = 0; size < copy_size; size += size < 8192 ? 8 : 4000) {
    unwind((unspool_sample){
        .stack = copy, .stack_size = size, .read = trampoline_page ? read_trampoline : NULL});
    CHECK(unwound.count > 0 && starts_as_captured());
    CHECK(unwound.count == captured.count || unwound.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  }
}

static int describe(const unspool_frame* frame, void* into) {
  snprintf(into, 512, "%s %s %s", frame->function, frame->file, frame->problem);
  return 0;
}

static const char* name_at(uint64_t address) {
  static char text[512];
  const unspool_address_kind kind = UNSPOOL_EXACT_ADDRESS;
  unspool_unwinder_symbolize(unwinder, &address, &kind, 1, describe, text);
  return text;
}

static void* open_and_sample(const char* path, void (**run)(kinds_callback)) {
  void* plugin = dlopen(path, RTLD_NOW);
  *(void**)run = dlsym(plugin, "kinds_run");
  (*run)(sample_now);
  return plugin;
}

static long resident_pages(void) {
  char text[128] = "";
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fgets(text, sizeof text, file) != NULL);
  fclose(file);
  return strtol(strchr(text, ' '), NULL, 10);
}

/* The two plugins have other frame sizes, and take turns, at one address if that is still free. */
static void replaced_plugins(char** plugins) {
  set_up();
  long pages = 0;
  uintptr_t last = 0;
  for (int round = 0; round < 60; ++round) {
    void (*run)(kinds_callback) = NULL;
    void* plugin = open_and_sample(plugins[round % 2], &run);
    if (last != (uintptr_t)run) unspool_unwinder_remove_module(unwinder, last);
    last = (uintptr_t)run;
    add_mappings();
    dlclose(plugin);
    unwind_copy();
    check_as_captured();
    CHECK(strncmp(name_at((uintptr_t)run), "kinds_run ", 10) == 0 &&
          strstr(name_at((uintptr_t)run), "frame_kinds.c"));
    if (round % 3 == 0) {
      CHECK(unspool_unwinder_remove_module(unwinder, (uintptr_t)run) == 0);
      CHECK(unspool_unwinder_remove_module(unwinder, (uintptr_t)run) == ENOENT);
      CHECK(strstr(name_at((uintptr_t)run), "not in any module"));
      unwind_copy();
      CHECK(unwound.walk.stop != UNSPOOL_STOP_END_OF_STACK || unwound.walk.guessed != 0);
    }
    if (round == 10) pages = resident_pages();
  }
#ifndef EMULATED /* qemu-user does not reuse addresses. */
  CHECK(resident_pages() < pages + 100);
#endif
  (void)pages;
}

static void lost_files(char** plugins) {
  handle(SIGPROF, take_sample, 0);
  for (int is_deleted = 0; is_deleted < 2; ++is_deleted) {
#ifdef EMULATED /* qemu-user dies of a system call that reads past the end of a mapped file. */
    if (!is_deleted) continue;
#endif
    void (*run)(kinds_callback) = NULL;
    void* plugin = open_and_sample(plugins[is_deleted], &run);
    set_up();
    dlclose(plugin);
    CHECK((is_deleted ? unlink(plugins[1]) : truncate(plugins[0], 0)) == 0);
    unwind_copy();
    if (is_deleted) check_as_captured();
    CHECK(is_deleted || unwound.walk.stop != UNSPOOL_STOP_END_OF_STACK ||
          unwound.walk.guessed != 0);
    CHECK((strstr(name_at((uintptr_t)run), "kinds_run") != NULL) == is_deleted);
    unspool_unwinder_destroy(unwinder);
  }
}

/* The plugin's debug information is in a file of its own, which has yet to be opened. */
static void short_of_descriptors(char** plugin) {
  const uint64_t function = (uintptr_t)dlsym(dlopen(*plugin, RTLD_NOW), "kinds_run");
  set_up();
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  CHECK(strstr(name_at(function), "too many open files"));
  setrlimit(RLIMIT_NOFILE, &limit);
  CHECK(strstr(name_at(function), "frame_kinds.c"));
}

/* It needs more stack than the library would give it on one of its own. */
static int refuse_at_length(uint64_t address, void* buffer, size_t size, void* context) {
  (void)address, (void)buffer, (void)size, (void)context;
  volatile char large[256 << 10];
  for (size_t offset = sizeof large; offset != 0; offset -= 4096) large[offset - 1] = 0;
  return -1;
}

FRAME void call_library_later(void) {
  sample_now(NULL);
  getppid();
  NO_TAIL_CALL();
}

/* The way to its return leads through the PLT, whose pointers a sample does not have. */
static void without_tables(char** arguments) {
  (void)arguments;
  set_up();
  void (*volatile indirectly)(void) = call_library_later;
  indirectly();
  CHECK(captured.walk.guessed != 0 && captured.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  for (int round = 0; round < 2; ++round) {
    unwind((unspool_sample){.stack = copy, .stack_size = copy_size, .read = refuse_at_length});
    check_as_captured();
  }
}

RUN_CASES(CASE(short_of_descriptors), CASE(without_tables), CASE(at_any_instruction),
          CASE(by_callback_and_in_part), CASE(replaced_plugins), CASE(lost_files))
