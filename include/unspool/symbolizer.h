/* Turns addresses into functions, files and lines, in this process or in any ELF file. */
#ifndef UNSPOOL_SYMBOLIZER_H
#define UNSPOOL_SYMBOLIZER_H

#include <unspool/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One call at an address. Strings are never null; unknown text is "" and an unknown number 0.
   The library owns the struct, and later versions may add fields at its end. */
typedef struct unspool_frame {
  uint64_t address;         /* As it was passed in. */
  uint64_t offset;          /* The same address as the module's file spells it. */
  const char* module;       /* The path of the program or library. */
  const char* function;     /* Demangled. */
  const char* linkage_name; /* As the linker spells it. */
  const char* file;
  const char* problem; /* Why the function is missing, or else why the file is. */
  uint32_t line;
  uint32_t column; /* 0 if unknown, as when an index has given the answer. */
  int inlined;     /* Nonzero if this call was inlined into the next frame. */
  unsigned marks;  /* UNSPOOL_FRAME_ bits. Only the frames of a report have any. */
} unspool_frame;

enum {
  /* Not on the stack: the function has ended in a tail call. */
  UNSPOOL_FRAME_TAIL_CALL = 1,
  /* A call in Python. The address and module are those of the interpreter's frame. */
  UNSPOOL_FRAME_INTERPRETED = 2,
  /* Other functions have the same code, and the frame may be any of them. */
  UNSPOOL_FRAME_SHARED_CODE = 4,
  /* Frames of tail calls may be missing between this one and the next. */
  UNSPOOL_FRAME_BEFORE_GAP = 8
};

/* The frame and its strings are valid during the call only. A nonzero result ends the look-up. */
typedef int (*unspool_frame_callback)(const unspool_frame* frame, void* context);

typedef enum unspool_address_kind {
  /* Follows a call, as the addresses of a stack trace do: the call is what gets named. */
  UNSPOOL_RETURN_ADDRESS = 0,
  /* The instruction itself: an interrupted program counter, or a function pointer. */
  UNSPOOL_EXACT_ADDRESS = 1
} unspool_address_kind;

/* Calls `callback` for each frame at an address of this process, innermost first and at least
   once. Returns the callback's last result. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_symbolize(uintptr_t address, unspool_address_kind kind,
                                  unspool_frame_callback callback, void* context);

/* Frees all that naming this process's addresses has mapped and allocated; later calls start
   afresh. Returns 0, or EBUSY if a look-up is under way, in which case the next call frees it.
   Thread-safe and signal-safe. */
UNSPOOL_API int unspool_symbolize_release(void);

/* An ELF file with its debug information. */
typedef struct unspool_symbolizer unspool_symbolizer;

typedef struct unspool_symbolizer_options {
  size_t size; /* sizeof(unspool_symbolizer_options) */
  /* Folders laid out like /usr/lib/debug and searched before it. They are copied. */
  const char* const* debug_dirs;
  size_t debug_dir_count;
} unspool_symbolizer_options;

/* Opens a program, library or debug file. `options` and `error` may be null. On failure returns
   null and sets *error to static text that names the cause. Thread-safe and signal-safe. */
UNSPOOL_API unspool_symbolizer* unspool_symbolizer_open(const char* path,
                                                        const unspool_symbolizer_options* options,
                                                        const char** error);

/* Like unspool_symbolize, for an address as the file spells it. Thread-safe and signal-safe. */
UNSPOOL_API int unspool_symbolizer_lookup(unspool_symbolizer* symbolizer, uint64_t address,
                                          unspool_address_kind kind,
                                          unspool_frame_callback callback, void* context);

/* Frees everything; null is allowed. No other call may be using the handle. Signal-safe. */
UNSPOOL_API void unspool_symbolizer_close(unspool_symbolizer* symbolizer);

#ifdef __cplusplus
}
#endif

#endif
