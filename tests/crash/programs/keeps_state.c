/* Checks that what passes through a wrapper or a signal's frame comes out whole. */
#include "subject.h"

#include <sys/syscall.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;
static volatile double scratch = 1;

static void tick(int number) {
  scratch = scratch / 3 + number;
  ++ticks;
}

static double sum(void) {
  double total = scratch * 0;
  for (int term = 1; term < 100000; ++term) total += 1.0 / term;
  return total;
}

/* The sum lives in a vector register, which a signal saves apart from the others. */
static void keep_registers(void) {
  const double undisturbed = sum();
  set_handler(SIGALRM, tick, SA_ONSTACK);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
  while (ticks < 200) CHECK(sum() == undisturbed);
}

static void pass_sixth_argument(void) {
  const long page = getpagesize();
  const int file = fileno(tmpfile());
  CHECK(pwrite(file, "x", 1, page) == 1);
  const char* second =
      (char*)syscall(SYS_mmap, 0L, page, (long)PROT_READ, (long)MAP_SHARED, (long)file, page);
  CHECK(second != MAP_FAILED && *second == 'x');
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (is(argv[1], "registers")) keep_registers();
  if (is(argv[1], "sixth_argument")) pass_sixth_argument();
  say("done\n");
  return 0;
}
