/* libbacktrace's functions, as unspool's libbacktrace.so and .a provide them. All are thread-safe,
   and all but backtrace_print are signal-safe. Each hands `data` on to its callbacks. Strings that
   a callback gets are valid until it returns. */
#ifndef UNSPOOL_COMPAT_BACKTRACE_H
#define UNSPOOL_COMPAT_BACKTRACE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct backtrace_state;

/* `number` is an errno value, 0, or -1 if the program has nothing to name addresses with. Wherever
   one of these is asked for, null will do. */
typedef void (*backtrace_error_callback)(void* data, const char* message, int number);

/* One call. What is unknown is null or 0, and `function` is not demangled. A nonzero result ends
   the work, and is what the function that was called returns. */
typedef int (*backtrace_full_callback)(void* data, uintptr_t pc, const char* file, int line,
                                       const char* function);

/* One frame. The result counts as that of a backtrace_full_callback. */
typedef int (*backtrace_simple_callback)(void* data, uintptr_t pc);

/* The symbol around `address`. If there is none, `name` is null and the numbers are 0. */
typedef void (*backtrace_syminfo_callback)(void* data, uintptr_t address, const char* name,
                                           uintptr_t start, uintptr_t size);

/* With the flag 2, a full or syminfo callback gets a pointer to this in place of `data`. */
struct backtrace_moredata {
  int backtrace_version;                /* 4 */
  void* backtrace_data;                 /* What the caller gave as `data`. */
  unsigned int backtrace_discriminator; /* Tells apart the blocks of one line. */
  int backtrace_decl_lineno;            /* Always 0, for unknown. */
};

/* Gives what the other functions take first; null if memory has run out. It is never freed, and all
   states share what has been read. `program` is null, or the path of a copy of the running program,
   which is read if the program itself has no debug information. Of the bits of `flags`, 1
   (threaded) makes no difference, and 2 asks for a backtrace_moredata. */
struct backtrace_state* backtrace_create_state(const char* program, int flags,
                                               backtrace_error_callback on_error, void* data);

/* Reports each frame, from that of the caller outwards, but for the first `skip`. A frame's pc lies
   inside its call, or is the instruction that a signal has interrupted. A walk that reaches the
   start of the stack closes with a pc of UINTPTR_MAX. */
int backtrace_simple(struct backtrace_state* state, int skip, backtrace_simple_callback on_frame,
                     backtrace_error_callback on_error, void* data);

/* The same with names, and with a call for each inlined function. `skip` counts frames. */
int backtrace_full(struct backtrace_state* state, int skip, backtrace_full_callback on_call,
                   backtrace_error_callback on_error, void* data);

/* Writes what backtrace_full finds, two lines for each call. Errors go to standard error. */
void backtrace_print(struct backtrace_state* state, int skip, FILE* stream);

/* Reports the calls at `pc`, innermost first: at least one, unless there is an error. */
int backtrace_pcinfo(struct backtrace_state* state, uintptr_t pc, backtrace_full_callback on_call,
                     backtrace_error_callback on_error, void* data);

/* Calls one of the two callbacks, once, and returns 1. Reads symbol tables only. */
int backtrace_syminfo(struct backtrace_state* state, uintptr_t address,
                      backtrace_syminfo_callback on_symbol, backtrace_error_callback on_error,
                      void* data);

#ifdef __cplusplus
}
#endif

#endif
