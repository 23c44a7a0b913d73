#include "apis.h"

#include <execinfo.h>

#ifndef WITHOUT_LIBUNWIND
#define UNW_LOCAL_ONLY
#include <libunwind.h>

static void step_to_end(unw_cursor_t* cursor, struct trace* trace) {
  do {
    unw_word_t address = 0;
    CHECK(unw_get_reg(cursor, UNW_REG_IP, &address) == 0);
    trace->addresses[trace->count++] = address;
  } while (trace->count < max_frames && unw_step(cursor) > 0);
}

FRAME void step_from_here(struct trace* trace) {
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  CHECK(unw_init_local(&cursor, &context) == 0);
  step_to_end(&cursor, trace);
}

FRAME void step_from_context(void* context, struct trace* trace) {
  unw_cursor_t cursor;
  CHECK(unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME) == 0);
  step_to_end(&cursor, trace);
}
#endif

const char* const api_names[] = {"unspool_capture", "unspool_capture, skipping a frame",
                                 "backtrace", "unw_backtrace", "unw_step"};
const char* const context_api_names[] = {"unspool_capture_context", "unw_backtrace2",
                                         "unw_step from a context"};

void walk_from_here(int api, struct trace* trace) {
  memset(trace, 0, sizeof *trace);
  if (api == api_capture) CAPTURE(trace);
  if (api == api_capture_skipping)
    trace->count = unspool_capture(trace->addresses, max_frames, 1, &trace->walk);
  if (api == api_backtrace) trace->count = backtrace((void**)trace->addresses, max_frames);
#ifndef WITHOUT_LIBUNWIND
  if (api == api_unw_backtrace) trace->count = unw_backtrace((void**)trace->addresses, max_frames);
  if (api == api_unw_step) step_from_here(trace);
#endif
}

void walk_from_context(int api, void* context, struct trace* trace) {
  memset(trace, 0, sizeof *trace);
  if (api == api_capture_context) capture_context(trace, context);
#ifndef WITHOUT_LIBUNWIND
  if (api == api_unw_backtrace2) {
    trace->count =
        unw_backtrace2((void**)trace->addresses, max_frames, context, UNW_INIT_SIGNAL_FRAME);
  }
  if (api == api_unw_step_from_context) step_from_context(context, trace);
#endif
}
