/* unspool's C API: capturing and printing stack traces. This header includes all the others
   but unwinder.h. */
#ifndef UNSPOOL_UNSPOOL_H
#define UNSPOOL_UNSPOOL_H

#include <unspool/annotations.h>
#include <unspool/common.h>
#include <unspool/crash.h>
#include <unspool/exceptions.h>
#include <unspool/inspect.h>
#include <unspool/symbolizer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why a walk ended. Later versions may add reasons. */
typedef enum unspool_stop {
  UNSPOOL_STOP_END_OF_STACK = 0,
  UNSPOOL_STOP_BUFFER_FULL = 1,
  UNSPOOL_STOP_NO_UNWIND_INFO = 2,
  UNSPOOL_STOP_BAD_UNWIND_INFO = 3,
  UNSPOOL_STOP_UNREADABLE_MEMORY = 4,
  UNSPOOL_STOP_BAD_RETURN_ADDRESS = 5, /* The last address is not that of code. */
  UNSPOOL_STOP_CORRUPT_STACK = 6       /* The frames lead back to where the walk has been. */
} unspool_stop;

/* How a capture went. */
typedef struct unspool_walk {
  unspool_stop stop;
  /* Whether the first address is an interrupted instruction or a return address. */
  unspool_address_kind first_kind;
  /* How many addresses, counted from the last, rest on a guess: the first of them was found from
     the frame pointer or the top of the stack, in code that has no unwind information. */
  size_t guessed;
  uintptr_t reserved[4]; /* Zero; for later versions. */
} unspool_walk;

/* Stores at most `capacity` return addresses, innermost first, and returns how many. The first is
   in the caller, unless `skip` leaves some out. `walk` may be null.
   Thread-safe and signal-safe from the first call, with under 4 KiB of stack (4.5 on AArch64). */
UNSPOOL_API size_t unspool_capture(uintptr_t* addresses, size_t capacity, size_t skip,
                                   unspool_walk* walk);

/* The same from a ucontext_t, such as the third argument of an SA_SIGINFO handler. The first
   address counts as an interrupted instruction, also in a context that swapcontext has saved:
   see unspool_capture_fiber_context. Thread-safe and signal-safe. */
UNSPOOL_API size_t unspool_capture_context(const void* context, uintptr_t* addresses,
                                           size_t capacity, unspool_walk* walk);

/* Optional, for a runtime that makes its own stacks: promises that these bytes stay readable until
   they are withdrawn. No walk then probes them, not even the first, or one from a saved
   context. A page of 4 KiB counts with the stack that holds its first byte. Returns 0, EINVAL for
   an empty or impossible range, or ENOMEM. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_register_stack(const void* start, size_t size);

/* Takes the promise back; call it before the stack is freed, and while no walk is on it. Returns 0
   or EINVAL. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_withdraw_stack(const void* start, size_t size);

/* Whether each page that has one of these bytes is registered. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_is_stack_registered(const void* start, size_t size);

/* The reason in words, such as "no unwind information". Thread-safe and signal-safe. */
UNSPOOL_API const char* unspool_stop_text(unspool_stop stop);

/* How to name the address at `index` of a capture: it is exact if a signal interrupted that frame,
   and where no call precedes it, as in the signal's own trampoline. `walk` may be null. Thread-safe
   and signal-safe. */
UNSPOOL_API unspool_address_kind unspool_kind_at(const uintptr_t* addresses, size_t index,
                                                 const unspool_walk* walk);

/* Writes a numbered line for each frame, inlined calls included. With `walk`, which may be null,
   it marks guesses and says why a walk stopped early. Returns 0, or the error number of a failed
   write. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_print(int descriptor, const uintptr_t* addresses, size_t count,
                              const unspool_walk* walk);

/* Like unspool_print, to a callback, whose nonzero result it returns. Thread-safe and signal-safe.
 */
UNSPOOL_API int unspool_format(const uintptr_t* addresses, size_t count, const unspool_walk* walk,
                               unspool_text_callback callback, void* context);

enum {
  /* One line stands for each run of frames in the standard library or system headers. */
  UNSPOOL_PRINT_FOLD = 1,
  /* Names, and then paths, are shortened to keep a line within 240 bytes. */
  UNSPOOL_PRINT_SHORT_NAMES = 2,
  /* Source files go without their folders. */
  UNSPOOL_PRINT_BASE_NAMES = 4
};

/* Any field but `size` may be zero. */
typedef struct unspool_print_options {
  size_t size;    /* sizeof(unspool_print_options) */
  uint64_t flags; /* UNSPOOL_PRINT_ bits. */
  /* Is asked once about each frame, innermost first. A result of zero leaves it out, and the others
     keep their numbers. */
  int (*filter)(const unspool_frame* frame, void* context);
  void* filter_context;
} unspool_print_options;

/* unspool_print and unspool_format with options, which may be null. They return EINVAL for a flag
   that this version lacks. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_print_with(int descriptor, const uintptr_t* addresses, size_t count,
                                   const unspool_walk* walk, const unspool_print_options* options);
UNSPOOL_API int unspool_format_with(const uintptr_t* addresses, size_t count,
                                    const unspool_walk* walk, const unspool_print_options* options,
                                    unspool_text_callback callback, void* context);

#ifdef __cplusplus
}
#endif

#endif
