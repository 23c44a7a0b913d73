/* Declarations that all of unspool's C headers share. Include <unspool/unspool.h> instead. */
#ifndef UNSPOOL_COMMON_H
#define UNSPOOL_COMMON_H

#include <stddef.h>
#include <stdint.h>

/* A struct that starts with `size` may gain fields in later versions. Set `size` to its sizeof: the
   library reads only the fields that this covers, and takes any others for zero. */

#define UNSPOOL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Which variables a report shows. */
typedef enum unspool_values {
  UNSPOOL_VALUES_DEFAULT = 0,
  UNSPOOL_VALUES_NONE = 1,
  /* Scalar arguments. No pointer is followed. */
  UNSPOOL_VALUES_ARGUMENTS = 2,
  /* Also local variables, strings and small structs. */
  UNSPOOL_VALUES_LOCALS = 3
} unspool_values;

/* Takes the next piece of text, which is not terminated. A nonzero result drops the rest. */
typedef int (*unspool_text_callback)(const char* text, size_t length, void* context);

/* The library's version, such as "0.1.0". Thread-safe and signal-safe. */
UNSPOOL_API const char* unspool_version(void);

#ifdef __cplusplus
}
#endif

#endif
