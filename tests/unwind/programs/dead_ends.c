/* Frames without tables from which no caller can be found. Walks remember them. */
#include <dlfcn.h>

#include "apis.h"
#include "generated_link.h"
#include "system_calls.h"

static struct trace seen;

FRAME void walk(void* unused) {
  (void)unused;
  CAPTURE(&seen);
  NO_TAIL_CALL();
}

static volatile uintptr_t* return_slot;
static uintptr_t caller;

/* On x86-64, every link that is called from one place has its return address in the same slot. */
FRAME void find_return_slot(void* argument, next_function next) {
  (void)argument, (void)next;
  return_slot = (uintptr_t*)__builtin_dwarf_cfa() - 1;
  caller = RETURN_ADDRESS();
  CHECK(*return_slot == caller);
}

FRAME void walk_without_caller_then_with(void* unused) {
  for (int round = 0; round < 2 * warm_rounds; ++round) {
    *return_slot = round < warm_rounds ? 0 : caller;
    walk(unused);
    CHECK(holds(&seen, caller) == (round >= warm_rounds));
  }
}

/* A function may start a fiber, with a null return address, and also be called as usual. */
static void caller_appears(char** paths) {
  void* plugin = dlopen(paths[0], RTLD_NOW);
  CHECK(plugin != NULL);
  static volatile link_function links[3] = {find_return_slot};
  links[1] = (link_function)dlsym(plugin, "wide_link");
  for (volatile size_t index = 0; links[index] != NULL; ++index)
    links[index](NULL, walk_without_caller_then_with);
  CHECK(seen.walk.stop == UNSPOOL_STOP_END_OF_STACK && seen.walk.guessed != 0);
}

/* Keeps its argument on the stack, and no frame pointer. */
static link_function generate_frameless_link(void) {
#ifdef __x86_64__
  const unsigned char code[] = {0x55,       /* push %rbp */
                                0x31, 0xed, /* xor %ebp, %ebp */
                                0x57, 0x57, /* push %rdi, twice */
                                0xff, 0xd6, /* call *%rsi */
                                0x5f, 0x5f, /* pop %rdi, twice */
                                0x5d,       /* pop %rbp */
                                0xc3};      /* ret */
#else
  const uint32_t code[] = {0xa9be7bfd,  /* stp x29, x30, [sp, -32]! */
                           0xd280001d,  /* mov x29, 0 */
                           0xf9000be0,  /* str x0, [sp, 16] */
                           0xd63f0020,  /* blr x1 */
                           0xa8c27bfd,  /* ldp x29, x30, [sp], 32 */
                           0xd65f03c0}; /* ret */
#endif
  char* start = map_code(NULL, 4096) + 64;
  memcpy(start, code, sizeof code);
  __builtin___clear_cache(start, start + sizeof code);
  return (link_function)start;
}

static void changing_data(char** arguments) {
  (void)arguments;
  const link_function link = generate_frameless_link();
  for (uintptr_t round = 0; round < 2 * warm_rounds; ++round) {
    const long before = count_system_calls();
    link((void*)((round + 1) << 32), walk);
    CHECK(round < warm_rounds || count_system_calls() == before);
    CHECK(seen.count == 2 && seen.walk.stop == UNSPOOL_STOP_NO_UNWIND_INFO);
  }
}

RUN_CASES(CASE(caller_appears), CASE(changing_data))
