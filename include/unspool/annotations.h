/* Annotations: short texts, such as a release or a request's ID, that every report then shows. */
#ifndef UNSPOOL_ANNOTATIONS_H
#define UNSPOOL_ANNOTATIONS_H

#include <unspool/common.h>

/* A forked child needs this function to keep its thread's annotations. The library can refer to it
   only weakly, which does not bring it into a static musl program. */
#ifndef __GLIBC__
__asm__(".globl pthread_atfork");
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Whose annotations. A thread's end with it, and a forked child keeps its parent's. */
typedef enum unspool_scope { UNSPOOL_SCOPE_PROCESS = 0, UNSPOOL_SCOPE_THREAD = 1 } unspool_scope;

/* Sets an annotation or replaces its value, or removes it if `value` is null. Both texts are
   copied, and a value of over 256 bytes is cut. Returns 0, EINVAL unless the key has 1 to 64 bytes,
   ENOSPC if there are 32 others already, or ENOMEM. Takes no lock and does not call malloc.
   Thread-safe, and signal-safe but for the first that a thread sets for itself. */
UNSPOOL_API int unspool_annotate(unspool_scope scope, const char* key, const char* value);

/* The same for texts that need not be terminated, which is quicker. */
UNSPOOL_API int unspool_annotate_sized(unspool_scope scope, const char* key, size_t key_size,
                                       const char* value, size_t value_size);

/* Removes them all. Thread-safe and signal-safe. */
UNSPOOL_API void unspool_clear_annotations(unspool_scope scope);

#ifdef __cplusplus
}
#endif

#endif
