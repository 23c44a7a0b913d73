#pragma once

#include <cstddef>
#include <cstdint>

// What the engine's copies of third-party archives call instead of the C library. The names in
// quotes are those of cmake/Codecs.cmake. All are thread-safe and signal-safe, and keep errno.

namespace unspool::stand_in {

void* allocate(size_t size) asm("unspool_own_malloc");
void* allocate_zeroed(size_t count, size_t size) asm("unspool_own_calloc");
void* reallocate(void* block, size_t size) asm("unspool_own_realloc");
void release(void* block) asm("unspool_own_free");

/// These know only what the demanglers use: %d, %u and %x with any length, in short texts.
int print(char* buffer, const char* format, ...) asm("unspool_own_sprintf");
int print_at_most(char* buffer, size_t size, const char* format, ...) asm("unspool_own_snprintf");
int print_checked(char* buffer, int level, size_t room, const char* format,
                  ...) asm("unspool_own_sprintf_chk");
int print_at_most_checked(char* buffer, size_t size, int level, size_t room, const char* format,
                          ...) asm("unspool_own_snprintf_chk");

/// musl lacks the functions behind _FORTIFY_SOURCE.
void* copy_checked(void* to, const void* from, size_t size,
                   size_t room) asm("unspool_own_memcpy_chk");
void* move_checked(void* to, const void* from, size_t size,
                   size_t room) asm("unspool_own_memmove_chk");
void* fill_checked(void* to, int byte, size_t size, size_t room) asm("unspool_own_memset_chk");

/// On AArch64, libdeflate reads the processor's features from /proc.
int open_file(const char* path, int flags) asm("unspool_own_open");
long read_file(int descriptor, void* buffer, size_t size) asm("unspool_own_read");
int close_file(int descriptor) asm("unspool_own_close");

/// These keep zstd from calling the tracing hooks that a program may define for its own copy.
uint64_t begin_trace() asm("unspool_own_trace_begin");
void end_trace() asm("unspool_own_trace_end");

}  // namespace unspool::stand_in
