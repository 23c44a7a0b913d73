/* Each public way to walk a stack, behind one function. Only unspool's own fill in `trace.walk`. */
#pragma once

#include "check.h"

enum api {
  api_capture,
  api_capture_skipping,
  api_backtrace,
#ifndef WITHOUT_LIBUNWIND
  api_unw_backtrace,
  api_unw_step,
#endif
  api_count
};

enum context_api {
  api_capture_context,
#ifndef WITHOUT_LIBUNWIND
  api_unw_backtrace2,
  api_unw_step_from_context,
#endif
  context_api_count
};

extern const char* const api_names[];
extern const char* const context_api_names[];

void walk_from_here(int api, struct trace* trace);
void walk_from_context(int api, void* context, struct trace* trace);
