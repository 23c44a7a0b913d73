/* Prints what is known of each frame, in terms that do not depend on where things are loaded. */
#include <signal.h>

#include "check.h"

static void show(int number) {
  START_HERE();
  const unw_word_t base = reg_of(&cursor, UNW_REG_SP);
  int code = number;
  while (code > 0 && (code = unw_step(&cursor)) > 0) {
    unw_proc_info_t info;
    unw_save_loc_t place;
    const unw_word_t ip = reg_of(&cursor, UNW_REG_IP), sp = reg_of(&cursor, UNW_REG_SP);
    CHECK_EQ(unw_get_proc_info(&cursor, &info), 0);
    CHECK_EQ(unw_get_save_loc(&cursor, SAVED_REGISTER, &place), 0);
    printf("offset %ld of %ld, gp at %ld, format %d, signal %d, saved as %d at %ld\n",
           ip - info.start_ip, info.end_ip - info.start_ip, info.gp - ip, info.format,
           unw_is_signal_frame(&cursor) > 0, place.type, place.u.addr - sp);
    CHECK(sp > base);
  }
  printf("ends with %d at %lx\n", code, reg_of(&cursor, UNW_REG_IP));
}

/* Bit N of `described` has frame N asked about before its mark is. */
static void show_signal_marks(unw_cursor_t cursor, unsigned described) {
  unw_proc_info_t info;
  do {
    name_of(&cursor);
    if (described & 1) unw_get_proc_info(&cursor, &info);
    printf("%d", unw_is_signal_frame(&cursor) > 0);
    described >>= 1;
  } while (unw_step(&cursor) > 0);
  puts("");
}

static void on_signal(int number, siginfo_t* info, void* interrupted) {
  CHECK_EQ(info->si_signo, number);
  START_HERE();
  for (unsigned described = 0; described < 16; described++) show_signal_marks(cursor, described);
  CHECK_EQ(unw_init_local2(&cursor, interrupted, UNW_INIT_SIGNAL_FRAME), 0);
  show_signal_marks(cursor, 0);
}

static int compare(const void* left, const void* right) {
  show(1);
  return left < right;
}

int main(void) {
  int values[] = {2, 1};
  qsort(values, 2, sizeof *values, compare);
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
  raise(SIGUSR1);
  for (int reg = 0; reg < 20; reg++) printf("%s ", unw_regname(reg));
  return 0;
}
