/* The stacks of another process, or of a core file. Nothing here is signal-safe. */
#ifndef UNSPOOL_INSPECT_H
#define UNSPOOL_INSPECT_H

#include <unspool/symbolizer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All threads with their stacks. Frames are named when they are asked for. Any number of threads
   may use a report at once. */
typedef struct unspool_report unspool_report;

/* Any field but `size` may be zero. Everything is copied. */
typedef struct unspool_inspect_options {
  size_t size; /* sizeof(unspool_inspect_options) */
  /* Folders laid out like /usr/lib/debug and searched before it. */
  const char* const* debug_dirs;
  size_t debug_dir_count;
  /* For a core: what to put before the paths that it records, and where the program is now. */
  const char* sysroot;
  const char* program;
  /* An unspool_values, for unspool_report_write. The default is arguments. */
  size_t values;
} unspool_inspect_options;

/* Pauses a process, walks its threads and lets it go on; that can shorten a read or write in
   progress. The tracing is done by a thread that ends before this returns, and may send the caller
   SIGCHLD. `options` and `error` may be null. On failure returns null, sets *error to static text
   that names the cause, and sets errno, among others to ESRCH if the process is gone, EPERM if
   tracing is forbidden, EBUSY if it has another tracer, or ENOMEM. Thread-safe. */
UNSPOOL_API unspool_report* unspool_inspect_process(int pid, const unspool_inspect_options* options,
                                                    const char** error);

/* The same for a core file, which may be compressed with zstd. Thread-safe. */
UNSPOOL_API unspool_report* unspool_inspect_core(const char* path,
                                                 const unspool_inspect_options* options,
                                                 const char** error);

/* Strings are never null. The library owns the struct, and later versions may add fields at its
   end. */
typedef struct unspool_thread {
  int id;
  int signal;          /* The one that it crashed with, or 0. */
  const char* name;    /* "" if unknown, as in a core. */
  const char* cause;   /* The crash in words, or "". */
  const char* problem; /* Why its outer frames are missing, or "". */
} unspool_thread;

/* Null past the last thread. One that crashed comes first. Valid as long as the report. */
UNSPOOL_API const unspool_thread* unspool_report_thread(const unspool_report* report, size_t index);

/* Such as that a core is truncated, or a file is from another build. Null past the last one. */
UNSPOOL_API const char* unspool_report_warning(const unspool_report* report, size_t index);

/* Calls `callback` for each frame of the thread with this index, innermost first. Inlined calls,
   tail calls and Python's calls are included: see `inlined` and `marks`. Returns the callback's
   last result. Needs 160 KiB of stack. */
UNSPOOL_API int unspool_report_frames(unspool_report* report, size_t thread,
                                      unspool_frame_callback callback, void* context);

typedef enum unspool_report_format {
  UNSPOOL_REPORT_TEXT = 0, /* As with --full. */
  UNSPOOL_REPORT_JSON = 1,
  UNSPOOL_REPORT_SHORT_TEXT = 2 /* With folded frames and short names. */
} unspool_report_format;

/* Writes what the `unspool` command prints. Returns 0 or an errno value. Needs 160 KiB of stack. */
UNSPOOL_API int unspool_report_write(unspool_report* report, int fd, unspool_report_format format);

/* Frees everything; null is allowed. No other call may be using the report. */
UNSPOOL_API void unspool_report_close(unspool_report* report);

#ifdef __cplusplus
}
#endif

#endif
