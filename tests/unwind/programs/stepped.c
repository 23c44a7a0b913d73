/* Single-steps the C library on x86-64, noting each call. At every instruction the trace must be
   those calls, or the first of them. Prints how many traces were whole and how many cut short. */
#define _GNU_SOURCE
#include <fnmatch.h>
#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <time.h>
#include <ucontext.h>

#include "check.h"

enum { trap_flag = 0x100 };

static struct call {
  uintptr_t slot, return_address;
} calls[max_frames];
static size_t depth, whole, cut_short, wrong;
static uintptr_t last_pc, last_sp;
static volatile int is_finished;

static void note_calls(uintptr_t pc, uintptr_t sp) {
  const uintptr_t top = *(const uintptr_t*)sp;
  while (depth != 0 && calls[depth - 1].slot < sp) --depth;
  if (sp == last_sp - 8 && top - last_pc <= 8 && pc - last_pc > 8) {
    calls[depth++] = (struct call){sp, top};
  }
  last_pc = pc;
  last_sp = sp;
}

static void on_step(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  registers[REG_EFL] = (registers[REG_EFL] & ~trap_flag) | (is_finished ? 0 : trap_flag);
  note_calls((uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP]);
  if (depth == 0) return;
  struct trace trace;
  trace.count = unspool_capture_context(context, trace.addresses, depth + 1, &trace.walk);
  for (size_t index = 1; index < trace.count; ++index) {
    if (trace.addresses[index] == calls[depth - index].return_address) continue;
    if (++wrong < 10) unspool_print(STDERR_FILENO, trace.addresses, trace.count, &trace.walk);
    return;
  }
  ++*(trace.count == depth + 1 ? &whole : &cut_short);
}

static int compare(const void* one, const void* other) {
  return *(const char*)one - *(const char*)other;
}

static void finish(void) {
  is_finished = 1;
  printf("%zu whole, %zu cut short, %zu wrong\n", whole, cut_short, wrong);
  fflush(stdout);
  _exit(wrong != 0 || cut_short > whole / 50);
}

FRAME void work(void) {
  static jmp_buf back;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char text[200];
  double number = 0;
  snprintf(text, sizeof text, "(%s|%g|%5d)+", "step", strtod("1.25e7", NULL), 12);
  sscanf("2.5 words", "%lf %s", &number, text + 100);
  regex_t pattern;
  CHECK(regcomp(&pattern, "(a|b)+c", REG_EXTENDED) == 0);
  CHECK(regexec(&pattern, "abc", 0, NULL, 0) == 0);
  regfree(&pattern);
  qsort(text, 12, 1, compare);
  pthread_once(&once, tzset);
  const time_t time = (time_t)pow(number, 22.5);
  strftime(text, sizeof text, "%c", gmtime(&time));
  CHECK(fnmatch("*[0-9]", text, 0) == 0);
  glob_t found;
  CHECK(glob("/dev/null", 0, NULL, &found) == 0);
  FILE* file = fopen(found.gl_pathv[0], "w");
  fprintf(file, "%s %Lf", text, (long double)number);
  fclose(file);
  globfree(&found);
  free(realloc(calloc(1, 300), 300000));
  if (setjmp(back) == 0) longjmp(back, 1);
  atexit(finish);
  exit(2);
}

int main(void) {
  handle(SIGTRAP, on_step, 0);
  __asm__ volatile("int3");
  work();
}
