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

/* The library's version, such as "0.1.0". Thread-safe and signal-safe. */
UNSPOOL_API const char* unspool_version(void);

#ifdef __cplusplus
}
#endif

#endif
