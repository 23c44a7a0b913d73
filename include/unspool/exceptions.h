/* Where the current C++ exception was thrown. Link the CMake target unspool::exceptions, or
 * -lunspool-exceptions -lunspool before the C++ library, and each throw records its stack. */
#ifndef UNSPOOL_EXCEPTIONS_H
#define UNSPOOL_EXCEPTIONS_H

#include <unspool/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stores at most `capacity` return addresses, innermost first, from the place where the exception
 * that this thread is handling was first thrown. Returns how many: 0 if there is no exception.
 * Thread-safe; not signal-safe. */
UNSPOOL_API size_t unspool_capture_current_exception(uintptr_t* addresses, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
