#pragma once

#include <stddef.h>
#include <stdint.h>

/* The return addresses of the frames that kinds_run has made, outermost first. */
struct shadow_stack {
  uintptr_t addresses[16];
  size_t count;
};

typedef void (*kinds_callback)(const struct shadow_stack* shadow);

/* Calls back from beneath one frame of each kind that compilers make. */
void kinds_run(kinds_callback callback);
