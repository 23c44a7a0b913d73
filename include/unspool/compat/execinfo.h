/* glibc's backtrace functions, as libexecinfo.so.1 provides them. */
#ifndef UNSPOOL_COMPAT_EXECINFO_H
#define UNSPOOL_COMPAT_EXECINFO_H

#ifdef __cplusplus
extern "C" {
#endif

/* Stores at most `size` return addresses, the caller's first, and returns how many.
   Thread-safe and signal-safe. */
int backtrace(void** buffer, int size);

/* Describes each address as "file(function+0xoffset) [0xaddress]". The strings and the pointers to
   them are one block, which the caller frees; null on failure. Thread-safe; calls malloc. */
char** backtrace_symbols(void* const* buffer, int size);

/* Writes "file(function+0xoffset)[0xaddress]" and a newline for each address. Where glibc 2.40
   or later is running, it has a space before the "[", as that does. Thread-safe and signal-safe. */
void backtrace_symbols_fd(void* const* buffer, int size, int descriptor);

#ifdef __cplusplus
}
#endif

#endif
