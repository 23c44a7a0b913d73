/* Annotations: short texts, such as a release or a request's ID, that every report then shows. */
#ifndef UNSPOOL_ANNOTATIONS_H
#define UNSPOOL_ANNOTATIONS_H

#include <unspool/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whose annotations. A thread's end with it, and a forked child keeps its parent's. */
typedef enum unspool_scope { UNSPOOL_SCOPE_PROCESS = 0, UNSPOOL_SCOPE_THREAD = 1 } unspool_scope;

/* Sets an annotation, or replaces its value. Both texts are copied; `value` need not be terminated.
   A value of over 256 bytes is cut. Returns 0, EINVAL unless the key has 1 to 64 bytes, ENOSPC if
   there are 32 others already, or ENOMEM.
   Takes no lock and does not call malloc. Thread-safe, and signal-safe but for the first call that
   a thread makes for itself, which maps or reuses a table. */
UNSPOOL_API int unspool_annotate(unspool_scope scope, const char* key, const char* value,
                                 size_t value_size);

/* Removes an annotation if it is there, or all of them if `key` is null. Thread-safe and
   signal-safe. */
UNSPOOL_API void unspool_clear_annotation(unspool_scope scope, const char* key);

#ifdef __cplusplus
}
#endif

#endif
