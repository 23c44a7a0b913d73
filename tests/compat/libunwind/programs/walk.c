/* Contexts, cursors, registers and the fast walk, in this process. */
#include "check.h"

#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unwind.h>

struct trace {
  void* addresses[64];
  int count;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* frame, void* data) {
  struct trace* trace = data;
  if (_Unwind_GetIP(frame) != 0) trace->addresses[trace->count++] = (void*)_Unwind_GetIP(frame);
  return _URC_NO_REASON;
}

static void check_callers(const struct trace* trace, const struct trace* oracle) {
  CHECK_EQ(trace->count, oracle->count);
  for (int i = 1; i < trace->count; i++) CHECK_EQ(trace->addresses[i], oracle->addresses[i]);
}

KEEP static void every_walk_agrees_with_libgcc(void) {
  struct trace oracle = {0}, trace = {0};
  _Unwind_Backtrace(add_frame, &oracle);
  CHECK(oracle.count >= 3);
  START_HERE();
  int code;
  do {
    trace.addresses[trace.count++] = (void*)reg_of(&cursor, UNW_REG_IP);
  } while ((code = unw_step(&cursor)) > 0);
  CHECK_EQ(code, 0);
  CHECK_EQ(reg_of(&cursor, UNW_REG_IP), 0);
  CHECK_EQ(unw_step(&cursor), 0);
  check_callers(&trace, &oracle);

  trace.count = unw_backtrace(trace.addresses, 64);
  check_callers(&trace, &oracle);
  trace.count = backtrace(trace.addresses, 64);
  check_callers(&trace, &oracle);
  trace.count = unw_backtrace2(trace.addresses, 64, NULL, 0);
  check_callers(&trace, &oracle);
  trace.count = unw_backtrace2(trace.addresses, 64, &context, 0);
  check_callers(&trace, &oracle);
  CHECK_EQ(trace.addresses[0], CONTEXT_PC(context));
  CHECK_EQ(unw_backtrace(trace.addresses, 2), 2);
  CHECK_EQ(unw_backtrace(trace.addresses, -1), 0);
}

KEEP static void a_copy_walks_by_itself(void) {
  START_HERE();
  unw_cursor_t copy = cursor;
  CHECK_EQ(unw_step(&cursor), 1);
  memset(&cursor, 0xff, sizeof cursor);
  CHECK_TEXT(names_from(copy, 2), "a_copy_walks_by_itself main ");
  CHECK_EQ(unw_init_local2(&cursor, &context, 2), -UNW_EINVAL);
}

KEEP static void change_the_callers_register(void) {
  __asm__ volatile("" ::: SAVED_REGISTER_NAME);
  START_HERE();
  const unw_word_t sp = reg_of(&cursor, UNW_REG_SP);
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(reg_of(&cursor, UNW_REG_SP), __builtin_dwarf_cfa());
  CHECK_EQ(reg_of(&cursor, SAVED_REGISTER), 1234);
  unw_save_loc_t place;
  memset(&place, 0x55, sizeof place);
  CHECK_EQ(unw_get_save_loc(&cursor, SAVED_REGISTER, &place), 0);
  CHECK(place.type == UNW_SLT_MEMORY && place.u.addr >= sp && place.extra.unused == 0x55);
  CHECK_EQ(*(unw_word_t*)place.u.addr, 1234);
  CHECK_EQ(unw_set_reg(&cursor, SAVED_REGISTER, 5678), 0);
  CHECK_EQ(unw_get_save_loc(&cursor, UNW_REG_SP, &place), 0);
  CHECK_EQ(place.type, UNW_SLT_NONE);

  unw_word_t value;
  unw_fpreg_t vector = 0;
  CHECK_EQ(unw_get_reg(&cursor, 200, &value), -UNW_EBADREG);
  CHECK_EQ(unw_set_reg(&cursor, -1, 0), -UNW_EBADREG);
  CHECK_EQ(unw_get_save_loc(&cursor, 200, &place), -UNW_EBADREG);
  CHECK_EQ(unw_get_fpreg(&cursor, SAVED_REGISTER, &vector), -UNW_EBADREG);
  CHECK_EQ(unw_set_fpreg(&cursor, SAVED_REGISTER, vector), -UNW_EBADREG);
#ifdef __x86_64__
  CHECK_EQ(reg_of(&cursor, UNW_X86_64_CFA), __builtin_dwarf_cfa());
  CHECK_EQ(unw_set_reg(&cursor, UNW_X86_64_CFA, 0), -UNW_EREADONLYREG);
#endif
}

KEEP static void registers_are_read_and_written_where_they_are_saved(void) {
  register long held __asm__(SAVED_REGISTER_NAME) = 1234;
  __asm__ volatile("" : "+r"(held));
  change_the_callers_register();
  __asm__ volatile("" : "+r"(held));
  CHECK_EQ(held, 5678);
}

#ifdef __aarch64__
KEEP static void change_the_callers_vector(void) {
  __asm__ volatile("fmov d9, xzr" ::: "d9");
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  union {
    unw_fpreg_t whole;
    double low;
  } value;
  CHECK_EQ(unw_get_fpreg(&cursor, UNW_AARCH64_V9, &value.whole), 0);
  CHECK(value.low == 1.5);
  value.low = 2.5;
  CHECK_EQ(unw_set_fpreg(&cursor, UNW_AARCH64_V9, value.whole), 0);
  CHECK_EQ(unw_get_fpreg(&cursor, UNW_AARCH64_V0, &value.whole), -UNW_EBADREG);
}

KEEP static void vectors_too(void) {
  register double held __asm__("d9") = 1.5;
  __asm__ volatile("" : "+w"(held));
  change_the_callers_vector();
  __asm__ volatile("" : "+w"(held));
  CHECK(held == 2.5);
}
#endif

static volatile int* volatile guarded;

KEEP static void faulting_leaf(void) { *guarded = 1; }

static void on_fault(int number, siginfo_t* info, void* interrupted) {
  START_HERE();
  CHECK_EQ(unw_is_signal_frame(&cursor), 0);
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(unw_is_signal_frame(&cursor), !marks_interrupted_frame);
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(unw_is_signal_frame(&cursor), marks_interrupted_frame);
  CHECK_EQ(reg_of(&cursor, UNW_REG_IP), CONTEXT_PC(*(ucontext_t*)interrupted));
  const char* const expected = "faulting_leaf signal_frames_are_crossed main ";
  CHECK_TEXT(names_from(cursor, 3), expected);
  CHECK_EQ(unw_init_local2(&cursor, interrupted, UNW_INIT_SIGNAL_FRAME), 0);
  CHECK_TEXT(names_from(cursor, 3), expected);
  CHECK_EQ(unw_init_local(&cursor, interrupted), 0);
  CHECK_TEXT(names_from(cursor, 3), expected);

  void* addresses[2];
  CHECK_EQ(unw_backtrace2(addresses, 2, interrupted, UNW_INIT_SIGNAL_FRAME), 2);
  CHECK_EQ(addresses[0], reg_of(&cursor, UNW_REG_IP));
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(addresses[1], reg_of(&cursor, UNW_REG_IP));
  CHECK(number == SIGSEGV && mprotect(info->si_addr, 1, PROT_WRITE | PROT_READ) == 0);
}

KEEP static void signal_frames_are_crossed(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const struct sigaction action = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  sigaction(SIGSEGV, &action, NULL);
  guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  faulting_leaf();
  CHECK_EQ(*guarded, 1);
}

#ifdef __x86_64__
/* The byte before each of its two faults has other rules than the fault itself. */
LABEL void faults_twice(void);
/* Like libc's, but named without a debug file. */
LABEL void own_trampoline(void);
__asm__(
    ".text\n.type faults_twice, @function\nfaults_twice: .cfi_startproc\n"
    "ud2; push $0; .cfi_def_cfa_offset 16; ud2; pop %rax; .cfi_def_cfa_offset 8; ret\n"
    ".cfi_endproc\n.size faults_twice, . - faults_twice\n"
    ".fill 8, 1, 0x90\n.type own_trampoline, @function\n"
    "own_trampoline: mov $15, %rax; syscall\n.size own_trampoline, . - own_trampoline");

static int faults_seen;

static void on_illegal(int number, siginfo_t* info, void* interrupted) {
  START_HERE();
  CHECK_TEXT(names_from(cursor, 3), "on_illegal own_trampoline faults_twice ");
  CHECK_EQ(unw_init_local(&cursor, interrupted), 0);
  CHECK_TEXT(names_from(cursor, 3), "faults_twice a_signals_context_needs_no_flag main ");
  CONTEXT_PC(*(ucontext_t*)interrupted) += 2;
  faults_seen += number == info->si_signo;
}

KEEP static void a_signals_context_needs_no_flag(void) {
  enum { has_trampoline = 0x04000000 };
  const unw_word_t action[] = {(unw_word_t)on_illegal, SA_SIGINFO | has_trampoline,
                               (unw_word_t)own_trampoline, 0};
  CHECK_EQ(syscall(SYS_rt_sigaction, SIGILL, action, NULL, sizeof action[3]), 0);
  faults_twice();
  CHECK_EQ(faults_seen, 2);
}
#endif

KEEP static void a_wrecked_context_gives_an_error(void) {
  START_HERE();
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_SP, 4096), 0);
  CHECK_EQ(unw_set_reg(&cursor, FP_REGISTER, 4096), 0);
  CHECK_EQ(unw_step(&cursor), -UNW_EBADFRAME);
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_IP, 8), 0);
  CHECK_EQ(unw_step(&cursor), -UNW_EINVALIDIP);
}

struct states {
  unw_word_t ip, next;
  int count;
  char kept[1 + 4096];
};

static int keep_state(void* token, void* state, size_t size, unw_word_t start, unw_word_t end) {
  struct states* states = token;
  CHECK(start == states->next && end > start && size < sizeof states->kept);
  if (start < states->ip && states->ip <= end) memcpy(states->kept + 1, state, size);
  states->next = end;
  states->count++;
  return 0;
}

static int refuse_state(void* token, void* state, size_t size, unw_word_t start, unw_word_t end) {
  return token == NULL && state != NULL && size != 0 && start < end ? -42 : 0;
}

/* Realigning the stack makes gcc describe the frame with expressions. */
KEEP static void kept_states_step_like_unw_step(int size) {
  volatile char aligned[64] __attribute__((aligned(64))), varying[size];
  aligned[0] = varying[0] = 0;
  START_HERE();
  unw_cursor_t stepped = cursor;
  for (int frame = 0; frame < 2; frame++) {
    unw_proc_info_t info;
    CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
    struct states states = {reg_of(&cursor, UNW_REG_IP), info.start_ip};
    CHECK_EQ(unw_reg_states_iterate(&cursor, keep_state, &states), 0);
    CHECK(states.count > 1 && states.next == info.end_ip);
    CHECK_EQ(unw_apply_reg_state(&cursor, states.kept + 1), 1);
    CHECK_EQ(unw_step(&stepped), 1);
    CHECK_EQ(reg_of(&cursor, UNW_REG_IP), reg_of(&stepped, UNW_REG_IP));
    CHECK_EQ(reg_of(&cursor, UNW_REG_SP), reg_of(&stepped, UNW_REG_SP));
  }
  CHECK_EQ(unw_reg_states_iterate(&cursor, refuse_state, NULL), -42 + aligned[0] + varying[0]);
}

static void* walk_often(void* unused) {
  for (int round = 0; round < 300; round++) {
    START_HERE();
    CHECK_TEXT(names_from(cursor, 1), "walk_often ");
    every_walk_agrees_with_libgcc();
    unw_flush_cache(unw_local_addr_space, 0, 0);
  }
  return unused;
}

static void threads_walk_at_once(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, walk_often, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void small_functions(void) {
  CHECK_EQ(unw_set_caching_policy(unw_local_addr_space, UNW_CACHE_PER_THREAD), 0);
  CHECK_EQ(unw_set_cache_size(unw_local_addr_space, 1024, 0), 0);
  CHECK(unw_set_cache_size(unw_local_addr_space, 1024, 1) < 0);
  CHECK_TEXT(unw_strerror(-UNW_EBADREG), "bad register number");
  CHECK_TEXT(unw_strerror(UNW_EBADREG), "bad register number");
  CHECK_TEXT(unw_strerror(99), "invalid error code");
  CHECK_TEXT(unw_regname(-1), "???");
  CHECK_TEXT(unw_regname(200), "???");
  CHECK(!unw_is_fpreg(SAVED_REGISTER));
#ifdef __x86_64__
  CHECK_TEXT(unw_regname(UNW_REG_IP), "RIP");
  CHECK_TEXT(unw_regname(UNW_X86_64_R12), "R12");
#else
  CHECK_TEXT(unw_regname(UNW_AARCH64_V17), "v17");
  CHECK(unw_is_fpreg(UNW_AARCH64_V17));
#endif
#ifdef UNW_LOCAL_ONLY
  unw_cursor_t cursor;
  CHECK(unw_create_addr_space(unw_get_accessors(unw_local_addr_space), 0) == NULL);
  CHECK_EQ(unw_init_remote(&cursor, unw_local_addr_space, NULL), -UNW_EINVAL);
  unw_destroy_addr_space(unw_local_addr_space);
#endif
}

int main(int argc, char** argv) {
  /* First, so that the library is cold inside the handler. */
  signal_frames_are_crossed();
  every_walk_agrees_with_libgcc();
  a_copy_walks_by_itself();
  registers_are_read_and_written_where_they_are_saved();
#ifdef __aarch64__
  vectors_too();
#else
  a_signals_context_needs_no_flag();
#endif
  a_wrecked_context_gives_an_error();
  kept_states_step_like_unw_step(argc + (argv == NULL));
  threads_walk_at_once();
  small_functions();
  return puts("ok") < 0;
}
