/* Walks through code that lacks unwind information, and over stacks that are damaged. */
#include <setjmp.h>
#include <sys/mman.h>

#include "check.h"

typedef void (*callback)(void);
void without_cfi(callback), without_anything(callback), based_on_other_register(callback);
void misdescribed(callback), ends_in_call(callback), faulting_leaf(void), trap_at_entry(void);
extern const char without_cfi_end[];

static struct trace seen;
static sigjmp_buf resume;
/* The return address of the frame that makes the odd call. */
static uintptr_t landmark;

FRAME void capture(void) {
  for (int round = 0; round < warm_rounds; ++round) CAPTURE(&seen);
}

FRAME void capture_and_leave(void) {
  CAPTURE(&seen);
  siglongjmp(resume, 1);
}

static void on_fault(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  struct trace whole;
  CAPTURE(&whole);
  capture_context(&seen, context);
  CHECK(whole.count == seen.count + 2 && whole.walk.stop == seen.walk.stop);
  siglongjmp(resume, 1);
}

FRAME void call(void (*function)(callback), callback argument) {
  landmark = RETURN_ADDRESS();
  handle(SIGSEGV, on_fault, 0);
  handle(SIGILL, on_fault, 0);
  handle(SIGBUS, on_fault, 0);
  if (sigsetjmp(resume, 1) == 0) function(argument);
  NO_TAIL_CALL();
}

static void call_plainly(callback function) { call((void (*)(callback))function, NULL); }

static void expect_whole(size_t landmark_index) {
  CHECK(seen.walk.stop == UNSPOOL_STOP_END_OF_STACK && index_of(&seen, landmark) == landmark_index);
}

static void* map_page(int protection) {
  return mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void bad_pointers(char** arguments) {
  (void)arguments;
  const uintptr_t targets[] = {0, 0x1230, (uintptr_t)map_page(PROT_NONE),
                               (uintptr_t)map_page(PROT_READ)};
  for (size_t index = 0; index < 4; ++index) {
    call_plainly((callback)targets[index]);
    CHECK(seen.addresses[0] == targets[index]);
    expect_whole(2);
    /* Readable memory might be code that has made a frame. */
    CHECK((seen.walk.guessed != 0) == (index == 3));
  }
}

static int is_ends_in_call(const unspool_frame* frame, void* unused) {
  (void)unused;
  return strcmp(frame->function, "ends_in_call") == 0;
}

static void one_address_two_rules(char** arguments) {
  (void)arguments;
  for (int round = 0; round < warm_rounds; ++round) {
    call(ends_in_call, capture_and_leave);
    CHECK(seen.addresses[1] == (uintptr_t)trap_at_entry);
    expect_whole(3);
    CHECK(unspool_symbolize(seen.addresses[1], unspool_kind_at(seen.addresses, 1, &seen.walk),
                            is_ends_in_call, NULL));
    call_plainly(trap_at_entry);
    CHECK(seen.addresses[0] == (uintptr_t)trap_at_entry && seen.walk.guessed == 0);
    expect_whole(2);
  }
}

static void no_unwind_information(char** arguments) {
  (void)arguments;
  const size_t size = (size_t)(without_cfi_end - (const char*)without_cfi);
  char* generated = map_page(PROT_READ | PROT_WRITE | PROT_EXEC);
  memcpy(generated, (const void*)without_cfi, size);
  __builtin___clear_cache(generated, generated + size);
  void (*const functions[])(callback) = {without_cfi, (void (*)(callback))generated};
  for (size_t index = 0; index < 2; ++index) {
    call(functions[index], capture);
    expect_whole(3);
    CHECK(seen.walk.guessed == seen.count - 2);
  }

  call_plainly(faulting_leaf);
  expect_whole(2);
  CHECK(seen.walk.guessed == seen.count - 1);

  call(without_anything, capture);
  CHECK(seen.count == 2 && seen.walk.stop == UNSPOOL_STOP_NO_UNWIND_INFO);
}

static void wrong_debug_frame(char** arguments) {
  (void)arguments;
  call(misdescribed, capture);
  CHECK(seen.count == 2 && seen.walk.stop == UNSPOOL_STOP_NO_UNWIND_INFO);
}

static void other_register(char** arguments) {
  (void)arguments;
  call(based_on_other_register, capture);
  expect_whole(3);
}

/* Both architectures keep the caller's frame pointer at the frame's address, and the return
   address after it. */
enum { saved_frame_pointer, saved_return_address };

FRAME void capture_with_word(int which, uintptr_t value) {
  volatile uintptr_t* record = __builtin_frame_address(0);
  const uintptr_t original = record[which];
  capture();
  record[which] = value != 0 ? value : (uintptr_t)record;
  capture();
  record[which] = original;
}

FRAME void beneath_alloca(int which, uintptr_t value) {
  static volatile size_t size = 64;
  void* block = __builtin_alloca(size);
  capture_with_word(which, value);
  __asm__ volatile("" : : "r"(block) : "memory");
}

static void overwritten_words(char** arguments) {
  (void)arguments;
  beneath_alloca(saved_return_address, 0x414141414140);
  CHECK(seen.count == 3 && seen.walk.stop == UNSPOOL_STOP_BAD_RETURN_ADDRESS);

  const uintptr_t unreadable[] = {8, (uintptr_t)map_page(PROT_NONE), 0x4141414141414141,
                                  UINTPTR_MAX - 11};
  for (size_t index = 0; index < 4; ++index) {
    beneath_alloca(saved_frame_pointer, unreadable[index]);
    CHECK(seen.count == 3 && seen.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
  }

  beneath_alloca(saved_frame_pointer, 0);
  CHECK(seen.count <= 4 && seen.walk.stop == UNSPOOL_STOP_CORRUPT_STACK);

  /* A page that one walk has read is gone by the next. */
  void* page = map_page(PROT_READ);
  beneath_alloca(saved_frame_pointer, (uintptr_t)page);
  CHECK(seen.walk.stop == UNSPOOL_STOP_END_OF_STACK);
  munmap(page, 4096);
  beneath_alloca(saved_frame_pointer, (uintptr_t)page);
  CHECK(seen.count == 3 && seen.walk.stop == UNSPOOL_STOP_UNREADABLE_MEMORY);
}

RUN_CASES(CASE(bad_pointers), CASE(one_address_two_rules), CASE(no_unwind_information),
          CASE(other_register), CASE(wrong_debug_frame), CASE(overwritten_words))
