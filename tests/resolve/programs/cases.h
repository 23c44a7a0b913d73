/* Runs each case in a thread until it calls `stop_here`. Then the program crashes, or waits if WAIT
 * is set. */
#ifndef CASES_H
#define CASES_H

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, noclone))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Not 0. */
extern volatile int yes;
/* Writing it after a call keeps that from being a tail call. */
extern volatile int after;

void stop_here(void);
/* The list ends with null. */
int run_cases(void (*const* cases)(void));

#ifdef __cplusplus
}
#endif

#endif
