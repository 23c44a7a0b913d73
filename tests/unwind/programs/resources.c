/* Checks what the library may not use, or not use much of: malloc, stack and mappings. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unspool/unwinder.h>

#include "check.h"
#include "frame_kinds.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
static volatile int heap_is_broken;

FRAME void refuse_if_broken(void) {
  if (heap_is_broken) abort(); /* the broken heap */
  NO_TAIL_CALL();
}

void* malloc(size_t size) { return refuse_if_broken(), __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return refuse_if_broken(), __libc_calloc(count, size); }
void* realloc(void* block, size_t size) { return refuse_if_broken(), __libc_realloc(block, size); }

static void print_and_exit(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  struct trace trace;
  capture_context(&trace, context);
  _exit(unspool_print(STDOUT_FILENO, trace.addresses, trace.count, &trace.walk));
}

static void inside_malloc(char** arguments) {
  handle(SIGABRT, print_and_exit, 0);
  heap_is_broken = 1;
  arguments[0] = strdup("anything");
  _exit(1);
}

enum { paint = 0xa5, alternate_size = 1 << 18 };
static unsigned char alternate[alternate_size];
static struct trace seen;
static size_t capture_use, print_use, short_print_use;
static int null_device;

/* How far beneath `top` the paint is gone; then paints it again. */
static inline __attribute__((always_inline)) size_t stack_used(const unsigned char* top) {
  volatile unsigned char* lowest = alternate;
  while (*lowest == paint) ++lowest;
  const size_t used = (size_t)(top - lowest);
  while (lowest < top - 128) *lowest++ = paint;
  return used;
}

static void measure(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  const unsigned char* top = __builtin_frame_address(0);
  static ucontext_t here;
  getcontext(&here);
  unspool_capture_fiber_context(&here, seen.addresses, max_frames, &seen.walk);
  capture_context(&seen, context);
  CAPTURE(&seen);
  seen.count = unspool_capture(seen.addresses, max_frames, 1, &seen.walk);
  capture_use = stack_used(top);
  unspool_print(null_device, seen.addresses, seen.count, &seen.walk);
  print_use = stack_used(top);
  static const unspool_print_options options = {
      .size = sizeof options, .flags = UNSPOOL_PRINT_FOLD | UNSPOOL_PRINT_SHORT_NAMES};
  unspool_print_with(null_device, seen.addresses, seen.count, &seen.walk, &options);
  short_print_use = stack_used(top);
}

static void raise_signal(const struct shadow_stack* shadow) {
  (void)shadow;
  raise(SIGUSR1);
}

void based_on_other_register(void (*callback)(void));
static void (*plugin_run)(kinds_callback);
static void run_plugin(void) { plugin_run(raise_signal); }

/* The deepest paths: the first call, a plugin, expressions, and a second walk with all registers.
 */
static void raise_beneath_odd_frames(const char* plugin) {
  *(void**)&plugin_run = dlsym(dlopen(plugin, RTLD_NOW), "kinds_run");
  based_on_other_register(run_plugin);
  CHECK(seen.walk.stop == UNSPOOL_STOP_END_OF_STACK && seen.count > 12);
}

static void stack_use(char** arguments) {
  null_device = memfd_create("ignored", 0);
  memset(alternate, paint, sizeof alternate);
  use_alternate_stack(alternate, sizeof alternate);
  handle(SIGUSR1, measure, SA_ONSTACK);
  raise_beneath_odd_frames(arguments[0]);
  printf("%zu %zu %zu\n", capture_use, print_use, short_print_use);
}

static void capture_only(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  CAPTURE(&seen);
}

static void smallest_alternate_stack(char** arguments) {
  enum { guard = 1 << 16 };
  const size_t least = getauxval(AT_MINSIGSTKSZ);
  const size_t size = (least != 0 ? least : (size_t)sysconf(_SC_SIGSTKSZ)) + 4096;
  char* memory =
      mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, guard, PROT_NONE);
  use_alternate_stack(memory + guard, size);
  handle(SIGUSR1, capture_only, SA_ONSTACK);
  raise_beneath_odd_frames(arguments[0]);
}

static long (*real_syscall)(long, ...);
static long mappings_left = -1;
static int failure_lasts;

/* The library makes every system call through this function. */
long syscall(long number, ...) {
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
  va_end(arguments);
  if ((number == SYS_mmap || number == SYS_mremap) && mappings_left >= 0) {
    const int refused = mappings_left == 0;
    if (!refused || !failure_lasts) --mappings_left;
    if (refused) return errno = ENOMEM, -1;
  }
  return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

__attribute__((constructor)) static void find_syscall(void) {
  *(void**)&real_syscall = dlsym(RTLD_NEXT, "syscall");
}

static int is_right_or_unknown(const unspool_frame* frame, void* unused) {
  (void)unused;
  return strcmp(frame->function, "plain") == 0 ||
         (frame->function[0] == '\0' && frame->problem[0] != '\0');
}

static void capture_and_name(const struct shadow_stack* shadow) {
  check_against_libgcc();
  CAPTURE(&seen);
  CHECK(seen.addresses[2] == shadow->addresses[shadow->count - 1]);
  CHECK(unspool_symbolize(seen.addresses[1], UNSPOOL_RETURN_ADDRESS, is_right_or_unknown, NULL));
}

/* Fails the first mapping in one child, the second in the next, and so on; prints how many. */
static void failing_mappings(char** arguments) {
  enum { all_granted = 3 };
  failure_lasts = strcmp(arguments[0], "lasting") == 0;
  for (long granted = 0;; ++granted) {
    const pid_t child = fork();
    if (child == 0) {
      mappings_left = granted;
      kinds_run(capture_and_name);
      _exit(mappings_left > 0 ? all_granted : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (status == 0) continue;
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == all_granted);
    printf("%ld\n", granted);
    return;
  }
}

RUN_CASES(CASE(inside_malloc), CASE(stack_use), CASE(smallest_alternate_stack),
          CASE(failing_mappings))
