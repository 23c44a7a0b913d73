/* Walks from beneath the C library's own functions, and must find who called them. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <regex.h>
#include <sys/time.h>

#include "../../unwind/programs/check.h"

/* The return address of a function that has called the library. */
static volatile uintptr_t landmark;
static volatile int walks, lost;

static int reaches_landmark(void) {
  struct trace trace;
  CAPTURE(&trace);
  return holds(&trace, landmark);
}

static void check(void) {
  CHECK(reaches_landmark());
  ++walks;
}

static int compare(const void* one, const void* other) {
  check();
  return *(const char*)one - *(const char*)other;
}

static ssize_t write_cookie(void* cookie, const char* text, size_t size) {
  (void)cookie, (void)text;
  check();
  return (ssize_t)size;
}

static void callbacks(char** arguments) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  landmark = RETURN_ADDRESS();
  qsort(arguments[-1], strlen(arguments[-1]), 1, compare);
  pthread_once(&once, check);
  FILE* file = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_cookie});
  fprintf(file, "%5000f", 1.0);
  fclose(file);
  CHECK(walks > 10);
}

static void on_abort(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  check();
  _exit(0);
}

static void failed_assertion(char** arguments) {
  landmark = RETURN_ADDRESS();
  handle(SIGABRT, on_abort, 0);
  assert(arguments == NULL);
}

static void take_sample(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info, (void)context;
  lost += !reaches_landmark();
  ++walks;
}

static void sampled(char** arguments) {
  enum { samples = 2000 };
  landmark = RETURN_ADDRESS();
  handle(SIGALRM, take_sample, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  while (walks < samples) {
    char text[100];
    regex_t pattern;
    snprintf(text, sizeof text, "(%s|%g)+", arguments[-1], strtod("1.25e7", NULL));
    CHECK(regcomp(&pattern, text, REG_EXTENDED) == 0);
    CHECK(regexec(&pattern, "unsampled", 0, NULL, 0) == 0);
    regfree(&pattern);
  }
  signal(SIGALRM, SIG_IGN);
  printf("%d of %d samples were cut short\n", lost, walks);
  fflush(stdout);
  CHECK(lost < samples / 20);
}

RUN_CASES(CASE(callbacks), CASE(failed_assertion), CASE(sampled))
