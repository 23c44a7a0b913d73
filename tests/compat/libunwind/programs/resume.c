/* unw_resume in this process. */
#include "check.h"

#include <fenv.h>
#include <signal.h>

KEEP static long return_to(const char* function, long value) {
  __asm__ volatile("" ::: SAVED_REGISTER_NAME);
  START_HERE();
  step_to(&cursor, function);
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_EH, value), 0);
  CHECK_EQ(reg_of(&cursor, UNW_REG_EH), value);
  return unw_resume(&cursor);
}

KEEP static long clobber_and_return_to(const char* function) {
  register long other __asm__(SAVED_REGISTER_NAME) = -1;
#ifdef __aarch64__
  __asm__ volatile("fmov d8, xzr" ::: "d8");
#endif
  __asm__ volatile("" : "+r"(other));
  return_to(function, 42);
  abort();
}

KEEP static void frames_are_skipped_and_registers_restored(double seed) {
  register long held __asm__(SAVED_REGISTER_NAME) = 1234;
  __asm__ volatile("" : "+r"(held));
  const long value = clobber_and_return_to(__func__);
  __asm__ volatile("" : "+r"(held));
  CHECK(value == 42 && held == 1234 && seed == 1.5);
}

static void leave_handler(int number) {
  return_to("the_signal_mask_comes_back", number);
  abort();
}

KEEP static long raise_and_abort(void) {
  raise(SIGUSR1);
  abort();
}

KEEP static void the_signal_mask_comes_back(double seed) {
  signal(SIGUSR1, leave_handler);
  fesetround(FE_UPWARD);
  CHECK_EQ(raise_and_abort(), SIGUSR1);
  CHECK_EQ(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  CHECK(!sigismember(&blocked, SIGUSR1) && seed == 1.5);
}

static void skip_instruction(int number) {
  START_HERE();
  step_to(&cursor, "an_interrupted_frame_gets_every_register");
#ifdef __x86_64__
  const int length = 2, scratch = UNW_X86_64_R11;
#else
  const int length = 4, scratch = UNW_AARCH64_X16;
#endif
  CHECK_EQ(unw_set_reg(&cursor, scratch, reg_of(&cursor, scratch) + number), 0);
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_IP, reg_of(&cursor, UNW_REG_IP) + length), 0);
  unw_resume(&cursor);
  abort();
}

KEEP static void an_interrupted_frame_gets_every_register(void) {
  signal(SIGILL, skip_instruction);
#ifdef __x86_64__
  register long scratch __asm__("r11") = 100;
  __asm__ volatile("ud2" : "+r"(scratch));
#else
  register long scratch __asm__("x16") = 100;
  __asm__ volatile("udf #0" : "+r"(scratch));
#endif
  CHECK_EQ(scratch, 100 + SIGILL);
}

/* `caller_with_arguments` has 16 bytes of arguments on the stack during its call. */
long caller_with_arguments(void (*callee)(void));
extern const char landing_pad[];
#ifdef __x86_64__
__asm__(
    ".text\n.type caller_with_arguments, @function\ncaller_with_arguments: .cfi_startproc\n"
    "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov %rsp, %rbx\n"
    "sub $16, %rsp; .cfi_def_cfa_offset 32; .cfi_escape 0x2e, 16\n"
    "call *%rdi; ud2\n"
    "landing_pad: mov %rsp, %rax; sub %rbx, %rax; mov %rbx, %rsp; pop %rbx; ret\n"
    ".cfi_endproc\n.size caller_with_arguments, . - caller_with_arguments");

KEEP static void go_to_landing_pad(void) {
  START_HERE();
  CHECK_EQ(unw_step(&cursor), 1);
  CHECK_EQ(unw_set_reg(&cursor, UNW_REG_IP, (unw_word_t)landing_pad), 0);
  unw_resume(&cursor);
}
#endif

int UNW_ARCH_OBJ(setcontext)(unw_context_t*);

KEEP static void a_context_is_resumed_again_and_again(void) {
  static volatile int rounds;
  START_HERE();
  if (++rounds == 1) unw_resume(&cursor);
  if (rounds == 2) UNW_ARCH_OBJ(setcontext)(&context);
  CHECK_EQ(rounds, 3);
  while (unw_step(&cursor) > 0) continue;
  CHECK_EQ(unw_resume(&cursor), -UNW_EINVALIDIP);
}

int main(void) {
  frames_are_skipped_and_registers_restored(1.5);
  the_signal_mask_comes_back(1.5);
  an_interrupted_frame_gets_every_register();
#ifdef __x86_64__
  CHECK_EQ(caller_with_arguments(go_to_landing_pad), 0);
#endif
  a_context_is_resumed_again_and_again();
  return puts("ok") < 0;
}
