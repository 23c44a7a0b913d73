/* What this implementation of libbacktrace can do. */
#ifndef UNSPOOL_COMPAT_BACKTRACE_SUPPORTED_H
#define UNSPOOL_COMPAT_BACKTRACE_SUPPORTED_H

#define BACKTRACE_SUPPORTED 1
/* So all but backtrace_print may be called in a signal handler. */
#define BACKTRACE_USES_MALLOC 0
#define BACKTRACE_SUPPORTS_THREADS 1
/* backtrace_syminfo knows variables too. */
#define BACKTRACE_SUPPORTS_DATA 1
#define BACKTRACE_SUPPORTS_MOREDATA 1

#endif
