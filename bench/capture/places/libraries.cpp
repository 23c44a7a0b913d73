#include "libraries.hpp"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

// The header's names are macros for those that the libraries export.
#define QUOTE(name) #name
#define LOAD(library, function) \
  reinterpret_cast<decltype(&(function))>(load_symbol(library, QUOTE(function)))

namespace {

struct CursorApi {
#ifdef __x86_64__
  decltype(&unw_tdep_getcontext) get_context;
#endif
  decltype(&unw_init_local) init_local;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_reg;
};

CursorApi our_api;
CursorApi their_api;

CursorApi load_cursor_api(const char* library) {
  return {
#ifdef __x86_64__
      LOAD(library, unw_tdep_getcontext),
#endif
      LOAD(library, unw_init_local), LOAD(library, unw_step), LOAD(library, unw_get_reg)};
}

/// Leaves out its own frame, as `unw_backtrace` does.
template <const CursorApi& api>
int trace_by_steps(void** buffer, int size) {
  unw_context_t context;
#ifdef __x86_64__
  api.get_context(&context);
#else
  unw_getcontext(&context);
#endif
  unw_cursor_t cursor;
  api.init_local(&cursor, &context);
  int count = 0;
  while (count < size && api.step(&cursor) > 0) {
    unw_word_t address = 0;
    api.get_reg(&cursor, UNW_REG_IP, &address);
    buffer[count++] = reinterpret_cast<void*>(address);
  }
  return count;
}

Tracer tracer_in(const char* library, const char* name) {
  return reinterpret_cast<Tracer>(load_symbol(library, name));
}

}  // namespace

Pairings load_pairings(const DropIns& ours) {
  // Theirs comes first, or the loader would answer to its name with ours.
  their_api = load_cursor_api(system_libunwind);
  our_api = load_cursor_api(ours.libunwind);
  return {{
      {tracer_in(ours.libunwind, "unw_backtrace"), tracer_in(system_libunwind, "unw_backtrace")},
      {trace_by_steps<our_api>, trace_by_steps<their_api>},
      {tracer_in(ours.execinfo, "backtrace"), tracer_in(system_libunwind, "backtrace")},
  }};
}
