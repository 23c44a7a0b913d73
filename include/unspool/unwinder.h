/* Walks stacks other than the running one: a profiler's copied samples, and suspended fibers. */
#ifndef UNSPOOL_UNWINDER_H
#define UNSPOOL_UNWINDER_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where a walk starts. Leave what you do not have zero. */
typedef struct unspool_registers {
  uint64_t pc;
  uint64_t sp;
  uint64_t fp; /* rbp or x29, also in code that keeps no frame pointer. */
  uint64_t lr; /* x30; not used on x86-64. */
  /* A few frames, such as the dynamic linker's, need other registers too. They go by their DWARF
     numbers, and bit N of `others_known` says that others[N] is set. It then also serves for an
     `fp` or `lr` of 0. */
  uint64_t others_known;
  uint64_t others[32];
} unspool_registers;

/* ---- Suspended fibers of this process ---- */

/* Like unspool_capture, for a fiber that has saved these registers in a call that switched stacks.
   The first address is `pc`, and counts as a return address unless no call precedes it, as in a
   fiber that has not started. The fiber must stay suspended meanwhile. Thread-safe and signal-safe,
   with under 4 KiB of stack (4.5 on AArch64). */
UNSPOOL_API size_t unspool_capture_fiber(const unspool_registers* saved, uintptr_t* addresses,
                                         size_t capacity, unspool_walk* walk);

/* The same from a ucontext_t that swapcontext, getcontext or makecontext has filled in. */
UNSPOOL_API size_t unspool_capture_fiber_context(const void* context, uintptr_t* addresses,
                                                 size_t capacity, unspool_walk* walk);

/* ---- Samples of any process ---- */

/* The modules of one process, and the rules that walks have worked out from them. It is for one
   thread at a time, and none of its functions is signal-safe. */
typedef struct unspool_unwinder unspool_unwinder;

/* In each struct below, any field but `size` may be zero unless it says otherwise. */
typedef struct unspool_unwinder_options {
  size_t size; /* sizeof(unspool_unwinder_options) */
  /* That of the sampled process, "x86_64" or "aarch64". The default is this machine's. */
  const char* architecture;
  /* The bits of an AArch64 return address that hold its signature. The default is the top 16. */
  uint64_t signature_mask;
  /* Folders laid out like /usr/lib/debug and searched before it. They are copied. */
  const char* const* debug_dirs;
  size_t debug_dir_count;
} unspool_unwinder_options;

/* `options` and `error` may be null. On failure returns null, and sets errno and *error, which is
   static text that names the cause. Thread-safe. */
UNSPOOL_API unspool_unwinder* unspool_unwinder_create(const unspool_unwinder_options* options,
                                                      const char** error);

/* Frees everything; null is allowed. */
UNSPOOL_API void unspool_unwinder_destroy(unspool_unwinder* unwinder);

/* A program or library, and where it is loaded. Everything is copied. */
typedef struct unspool_module {
  size_t size; /* sizeof(unspool_module) */
  /* The ELF file. It stays mapped, so it may be deleted or replaced, but not written to. With
     `bytes`, this is only the module's name. */
  const char* path;
  /* The whole file, for one that has no path, such as the vDSO. */
  const void* bytes;
  size_t byte_count;
  /* An address in the process minus that in the file: dlpi_addr. It is 0 for a program that is not
     position-independent. */
  uint64_t bias;
  /* In place of `bias`: the start and the file offset of an executable mapping, as in perf's MMAP
     records and the "r-xp" lines of /proc/PID/maps. */
  uint64_t code_address;
  uint64_t code_offset;
  /* If given, a file with any other build ID is refused. */
  const void* build_id;
  size_t build_id_size;
} unspool_module;

/* Adds a module in place of any that it overlaps, as mmap does. Returns 0 or an errno value, and
   then sets *error, unless that is null: ENOEXEC if the file is not a program or library of the
   unwinder's architecture, ESTALE if it has another build ID, EINVAL if it cannot be loaded there,
   E2BIG beyond 16,384 modules, or whatever opening the file gives. */
UNSPOOL_API int unspool_unwinder_add_module(unspool_unwinder* unwinder,
                                            const unspool_module* module, const char** error);

/* Removes the module that holds `address`, and frees all that was read from it. Returns 0 or
 * ENOENT. */
UNSPOOL_API int unspool_unwinder_remove_module(unspool_unwinder* unwinder, uint64_t address);

/* Copies `size` bytes of the sampled process's memory and returns 0, or returns anything else. It
   is also asked for addresses that are not valid. It must not use the unwinder. */
typedef int (*unspool_read_callback)(uint64_t address, void* buffer, size_t size, void* context);

/* A flag of a sample: `pc` is the return address of a suspended fiber, not an interrupted
 * instruction. */
#define UNSPOOL_SAMPLE_SUSPENDED 1U

/* One thread at one moment. Give a copy of its stack, or a callback, or both. */
typedef struct unspool_sample {
  size_t size;                        /* sizeof(unspool_sample) */
  const unspool_registers* registers; /* Not null. */
  const void* stack;
  size_t stack_size;
  /* Where the copy's first byte was. The default is sp. */
  uint64_t stack_address;
  /* Is asked for what the copy lacks. It may refuse code, which is then read from the modules. */
  unspool_read_callback read;
  void* read_context;
  uint64_t flags;
  /* AArch64's VG, which perf can sample too: the thread's SVE vector length, in units of 8 bytes.
     Without it, a walk ends at a frame whose size depends on that. */
  uint64_t vector_granules;
} unspool_sample;

/* Stores at most `capacity` addresses, innermost first, and returns how many. `kinds` gets how to
   name each; it and `walk` may be null. A copy that ends early gives the frames that it holds, and
   UNSPOOL_STOP_UNREADABLE_MEMORY. Returns 0 and sets errno to EINVAL if the sample has no size, no
   registers or an unknown flag. Needs 96 KiB of stack besides the callback's. */
UNSPOOL_API size_t unspool_unwind(unspool_unwinder* unwinder, const unspool_sample* sample,
                                  uint64_t* addresses, unspool_address_kind* kinds, size_t capacity,
                                  unspool_walk* walk);

/* Like unspool_symbolize, for each of `count` addresses that unspool_unwind has stored. A null
   `kinds` makes them all return addresses. The callback must not use the unwinder. */
UNSPOOL_API int unspool_unwinder_symbolize(unspool_unwinder* unwinder, const uint64_t* addresses,
                                           const unspool_address_kind* kinds, size_t count,
                                           unspool_frame_callback callback, void* context);

/* Every frame that has been walked counts once. The library owns the struct, and later versions may
   add fields at its end. */
typedef struct unspool_cache_counts {
  uint64_t hits;   /* The frame's rule was cached. */
  uint64_t misses; /* The unwind tables had to be searched. */
} unspool_cache_counts;

/* Valid as long as the unwinder, which keeps it up to date. */
UNSPOOL_API const unspool_cache_counts* unspool_unwinder_counts(const unspool_unwinder* unwinder);

#ifdef __cplusplus
}
#endif

#endif
