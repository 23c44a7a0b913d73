/* Work that takes a known share of a thread's CPU time, on any machine and under any load. */
#pragma once

#include "../../crash/programs/subject.h"

#include <time.h>

static _Thread_local volatile unsigned long sink;

static inline long cpu_microseconds(void) {
  struct timespec now;
  CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((always_inline)) static inline void spin_microseconds(long length) {
  for (const long end = cpu_microseconds() + length; cpu_microseconds() < end;) {
    for (int step = 0; step < 20000; ++step) sink = sink * 3 + 1;
  }
}

/* Defines a function that computes for so many milliseconds. */
#define SPINNER(name) \
  FRAME void name(long milliseconds) { spin_microseconds(milliseconds * 1000); }
