/* Reports of crashes: the cause, and the stack of every thread. */
#ifndef UNSPOOL_CRASH_H
#define UNSPOOL_CRASH_H

#include <unspool/annotations.h>
#include <unspool/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero in a field leaves it to the environment variable named, and then to the default. Set-user-ID
 * and other privileged programs ignore the environment. */
typedef struct unspool_crash_options {
  /* sizeof(unspool_crash_options). */
  size_t size;
  /* The folder in which to save each report as JSON; it is copied. UNSPOOL_REPORT_DIR; none. */
  const char* report_dir;
  /* How long a report may take. UNSPOOL_DEADLINE_MS; 10,000. */
  unsigned deadline_ms;
  /* A signal that reports all threads and lets the program go on. UNSPOOL_DUMP_SIGNAL; none. */
  int dump_signal;
  /* An unspool_values. UNSPOOL_VALUES; arguments, but none in a privileged program. */
  int values;
  /* Not zero: a saved report also has the top of each stack. UNSPOOL_SAVE_STACKS; it has not. */
  int save_stacks;
  /* The text goes to each of these three that is set, and not to standard error unless all fail.
   * With none set, UNSPOOL_OUTPUT may give a path.
   * A file to append to, in whose path %p stands for the process ID; it is copied. */
  const char* output_path;
  /* Is given the text in pieces, and then a length of 0. It runs in the signal's handler, while the
   * other threads are stopped, so it must be signal-safe. */
  unspool_text_callback output_callback;
  void* output_context;
  /* A descriptor that the program keeps open. */
  int output_descriptor;
  /* Not zero: no frames are folded and no names shortened. UNSPOOL_FULL; they are. */
  int full;
} unspool_crash_options;

/* From now on, a fatal signal writes a report before it takes its usual course.
 * Also prepares the calling thread. `options` may be null. Calling it again replaces the options.
 * Returns 0 or an errno value: EINVAL, EBADF or ENAMETOOLONG for a bad option, ENOMEM.
 * Thread-safe; not signal-safe. */
UNSPOOL_API int unspool_install_crash_handler(const unspool_crash_options* options);

/* Lets any crash of the calling thread be reported, an overflow of its stack included: unblocks
 * the signals that faults raise (and SIGABRT, if the thread blocks everything and `abort` would not
 * unblock it), and gives the thread an alternate signal stack until it ends, unless it has one that
 * can hold a signal. Returns 0 or an errno value. Thread-safe; not signal-safe. */
UNSPOOL_API int unspool_prepare_thread(void);

/* For a program that keeps a SA_SIGINFO handler of its own: writes the report for the handler's
 * second and third arguments, and returns. A crash that has been reported is not reported again.
 * Thread-safe and signal-safe. */
UNSPOOL_API void unspool_report_crash(const void* siginfo, const void* ucontext);

#ifdef __cplusplus
}
#endif

#endif
