/* The part of the libunwind interface that all processors share. Include <libunwind.h> instead.
 *
 * A function that returns int gives a negated unw_error_t on failure. All are thread-safe, with
 * each cursor used by one thread at a time. All are signal-safe on the local address space from
 * the first call, and on another one if its callbacks are. */
#ifndef UNSPOOL_LIBUNWIND_COMMON_H
#define UNSPOOL_LIBUNWIND_COMMON_H

#include <stddef.h>
#include <stdint.h>

/* The release of libunwind whose interface this is. */
#define UNW_VERSION_MAJOR 1
#define UNW_VERSION_MINOR 8
#define UNW_VERSION_EXTRA 3
#define UNW_VERSION_CODE(major, minor) (((major) << 16) | (minor))
#define UNW_VERSION UNW_VERSION_CODE(UNW_VERSION_MAJOR, UNW_VERSION_MINOR)

/* unw_step is linked as _ULx86_64_step with UNW_LOCAL_ONLY and as _Ux86_64_step without. */
#define UNW_PASTE2(left, right) left##right
#define UNW_PASTE(left, right) UNW_PASTE2(left, right)
#ifdef UNW_LOCAL_ONLY
#define UNW_PREFIX UNW_PASTE(_UL, UNW_PASTE(UNW_TARGET, _))
#else
#define UNW_PREFIX UNW_PASTE(_U, UNW_PASTE(UNW_TARGET, _))
#endif
#define UNW_OBJ(name) UNW_PASTE(UNW_PREFIX, name)
#define UNW_ARCH_OBJ(name) UNW_PASTE(UNW_PASTE(_U, UNW_PASTE(UNW_TARGET, _)), name)

#define unw_apply_reg_state UNW_OBJ(apply_reg_state)
#define unw_create_addr_space UNW_OBJ(create_addr_space)
#define unw_destroy_addr_space UNW_OBJ(destroy_addr_space)
#define unw_get_elf_filename UNW_OBJ(get_elf_filename)
#define unw_get_elf_filename_by_ip UNW_OBJ(get_elf_filename_by_ip)
#define unw_get_fpreg UNW_OBJ(get_fpreg)
#define unw_get_proc_info UNW_OBJ(get_proc_info)
#define unw_get_proc_info_by_ip UNW_OBJ(get_proc_info_by_ip)
#define unw_get_proc_info_in_range UNW_OBJ(get_proc_info_in_range)
#define unw_get_proc_name UNW_OBJ(get_proc_name)
#define unw_get_proc_name_by_ip UNW_OBJ(get_proc_name_by_ip)
#define unw_get_reg UNW_OBJ(get_reg)
#define unw_get_save_loc UNW_OBJ(get_save_loc)
#define unw_init_local UNW_OBJ(init_local)
#define unw_init_local2 UNW_OBJ(init_local2)
#define unw_init_remote UNW_OBJ(init_remote)
#define unw_is_plt_entry UNW_OBJ(is_plt_entry)
#define unw_is_signal_frame UNW_OBJ(is_signal_frame)
#define unw_local_addr_space UNW_OBJ(local_addr_space)
#define unw_reg_states_iterate UNW_OBJ(reg_states_iterate)
#define unw_resume UNW_OBJ(resume)
#define unw_set_cache_size UNW_OBJ(set_cache_size)
#define unw_set_caching_policy UNW_OBJ(set_caching_policy)
#define unw_set_fpreg UNW_OBJ(set_fpreg)
#define unw_set_iterate_phdr_function UNW_OBJ(set_iterate_phdr_function)
#define unw_set_reg UNW_OBJ(set_reg)
#define unw_step UNW_OBJ(step)

#define unw_flush_cache UNW_ARCH_OBJ(flush_cache)
#define unw_get_accessors UNW_ARCH_OBJ(get_accessors)
#define unw_is_fpreg UNW_ARCH_OBJ(is_fpreg)
#define unw_regname UNW_ARCH_OBJ(regname)
#define unw_strerror UNW_ARCH_OBJ(strerror)

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t unw_word_t;
typedef int64_t unw_sword_t;
typedef int unw_regnum_t;
typedef long double unw_tdep_fpreg_t;
typedef unw_tdep_fpreg_t unw_fpreg_t;
typedef unw_tdep_context_t unw_context_t;
typedef struct unw_addr_space* unw_addr_space_t;

typedef enum {
  UNW_ESUCCESS = 0,
  UNW_EUNSPEC = 1,
  UNW_ENOMEM = 2, /* Also: the caller's buffer is too small. */
  UNW_EBADREG = 3,
  UNW_EREADONLYREG = 4,
  UNW_ESTOPUNWIND = 5, /* find_proc_info has asked for the walk to end. */
  UNW_EINVALIDIP = 6,
  UNW_EBADFRAME = 7,
  UNW_EINVAL = 8,
  UNW_EBADVERSION = 9,
  UNW_ENOINFO = 10
} unw_error_t;

typedef enum {
  UNW_REG_IP = UNW_TDEP_IP,
  UNW_REG_SP = UNW_TDEP_SP,
  /* The first of UNW_NUM_EH_REGS registers that carry arguments to a landing pad. */
  UNW_REG_EH = UNW_TDEP_EH,
  UNW_REG_LAST = UNW_TDEP_LAST_REG
} unw_frame_regnum_t;

#define UNW_NUM_EH_REGS UNW_TDEP_NUM_EH_REGS

typedef enum {
  UNW_CACHE_NONE = 0,
  UNW_CACHE_GLOBAL = 1,
  UNW_CACHE_PER_THREAD = 2
} unw_caching_policy_t;

typedef enum { UNW_INIT_SIGNAL_FRAME = 1 } unw_init_local2_flags_t;

/* One frame of a walk. It may be copied by assignment, and needs no clean-up. */
typedef struct unw_cursor {
  unw_word_t opaque[UNW_TDEP_CURSOR_LEN];
} unw_cursor_t;

typedef struct {
  char unused;
} unw_tdep_proc_info_t;

#define UNW_PI_FLAG_FIRST_TDEP_BIT 16
#define UNW_PI_FLAG_DEBUG_FRAME 32

typedef struct unw_proc_info {
  unw_word_t start_ip;
  unw_word_t end_ip;  /* One past the last instruction. */
  unw_word_t lsda;    /* The language's exception table, or 0. */
  unw_word_t handler; /* The personality routine, or 0. */
  unw_word_t gp;      /* The module's global offset table, or 0. */
  unw_word_t flags;
  int format; /* An unw_dyn_info_format_t. */
  /* These two are private to the library unless the format is UNW_INFO_FORMAT_DYNAMIC. */
  int unwind_info_size;
  void* unwind_info;
  unw_tdep_proc_info_t extra;
} unw_proc_info_t;

typedef enum unw_save_loc_type {
  UNW_SLT_NONE = 0,
  UNW_SLT_MEMORY = 1,
  UNW_SLT_REG = 2
} unw_save_loc_type_t;

typedef struct unw_tdep_save_loc {
  char unused;
} unw_tdep_save_loc_t;

typedef struct unw_save_loc {
  unw_save_loc_type_t type;
  union {
    unw_word_t addr;
    unw_regnum_t regnum;
  } u;
  unw_tdep_save_loc_t extra;
} unw_save_loc_t;

/* How the library reaches a target. `arg` is what was given to unw_init_remote. */
typedef struct unw_accessors {
  int (*find_proc_info)(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                        int need_unwind_info, void* arg);
  /* Follows each successful find_proc_info that had need_unwind_info set. */
  void (*put_unwind_info)(unw_addr_space_t space, unw_proc_info_t* info, void* arg);
  /* The target's unw_dyn_info_list_t. */
  int (*get_dyn_info_list_addr)(unw_addr_space_t space, unw_word_t* address, void* arg);
  /* Reads are of aligned words. */
  int (*access_mem)(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int write,
                    void* arg);
  int (*access_reg)(unw_addr_space_t space, unw_regnum_t reg, unw_word_t* value, int write,
                    void* arg);
  int (*access_fpreg)(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t* value, int write,
                      void* arg);
  int (*resume)(unw_addr_space_t space, unw_cursor_t* cursor, void* arg);
  int (*get_proc_name)(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                       unw_word_t* offset, void* arg);
  int (*get_elf_filename)(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                          unw_word_t* offset, void* arg);
  /* Never called: the tables of older programs end before these two. */
  int (*get_proc_ip_range)(unw_addr_space_t space, unw_word_t ip, unw_word_t* start,
                           unw_word_t* end, void* arg);
  unw_word_t (*ptrauth_insn_mask)(unw_addr_space_t space, void* arg);
} unw_accessors_t;

/* `state` holds for the instructions [start_ip, end_ip); copy its `size` bytes to keep it. */
typedef int (*unw_reg_states_callback)(void* token, void* state, size_t size, unw_word_t start_ip,
                                       unw_word_t end_ip);

struct dl_phdr_info;
typedef int (*unw_iterate_phdr_callback_t)(struct dl_phdr_info* module, size_t size, void* data);
typedef int (*unw_iterate_phdr_func_t)(unw_iterate_phdr_callback_t callback, void* data);

/* Address spaces */

extern unw_addr_space_t unw_local_addr_space;

/* Copies the table. `byte_order` is 0 or __LITTLE_ENDIAN. The new space caches nothing until
 * unw_set_caching_policy is called. NULL on failure, and with UNW_LOCAL_ONLY. */
unw_addr_space_t unw_create_addr_space(unw_accessors_t* accessors, int byte_order);
void unw_destroy_addr_space(unw_addr_space_t space);
unw_accessors_t* unw_get_accessors(unw_addr_space_t space);
int unw_set_caching_policy(unw_addr_space_t space, unw_caching_policy_t policy);
/* Caches grow as needed, so this only flushes. `flags` must be 0. */
int unw_set_cache_size(unw_addr_space_t space, size_t size, int flags);
/* Forgets what is known of the code in [low, high), or of all code if both are 0. */
void unw_flush_cache(unw_addr_space_t space, unw_word_t low, unw_word_t high);
/* `function` is asked about local code that the dynamic loader does not know. */
void unw_set_iterate_phdr_function(unw_addr_space_t space, unw_iterate_phdr_func_t function);

/* Walking */

/* Stores the caller's registers, and gives 0. */
#define unw_getcontext(context) unw_tdep_getcontext(context)

/* The context must outlive the cursor. Pass UNW_INIT_SIGNAL_FRAME with a signal handler's. */
int unw_init_local(unw_cursor_t* cursor, unw_context_t* context);
int unw_init_local2(unw_cursor_t* cursor, unw_context_t* context, int flags);
int unw_init_remote(unw_cursor_t* cursor, unw_addr_space_t space, void* arg);
/* Moves to the caller and gives 1, or gives 0 if there is none. */
int unw_step(unw_cursor_t* cursor);
/* Continues execution in the cursor's frame. On a local cursor, returns only on failure. */
int unw_resume(unw_cursor_t* cursor);
/* Visits the rules of the frame's procedure until the callback returns other than 0. */
int unw_reg_states_iterate(unw_cursor_t* cursor, unw_reg_states_callback callback, void* token);
/* unw_step by one of those rules. */
int unw_apply_reg_state(unw_cursor_t* cursor, void* state);

/* The fast walk: stores up to `size` addresses, innermost first, and returns how many. */
int unw_backtrace(void** addresses, int size);
/* The same from a context, unless that is NULL. `flags` as for unw_init_local2. */
int unw_backtrace2(void** addresses, int size, unw_context_t* context, int flags);

/* Registers */

int unw_get_reg(unw_cursor_t* cursor, unw_regnum_t reg, unw_word_t* value);
int unw_set_reg(unw_cursor_t* cursor, unw_regnum_t reg, unw_word_t value);
int unw_get_fpreg(unw_cursor_t* cursor, unw_regnum_t reg, unw_fpreg_t* value);
int unw_set_fpreg(unw_cursor_t* cursor, unw_regnum_t reg, unw_fpreg_t value);
int unw_get_save_loc(unw_cursor_t* cursor, unw_regnum_t reg, unw_save_loc_t* location);
int unw_is_fpreg(unw_regnum_t reg);
const char* unw_regname(unw_regnum_t reg);

/* Procedures */

/* On x86-64, 1 for a frame that a signal has interrupted. On AArch64, or once unw_get_proc_info has
 * been asked about the frame, 1 for the trampoline to which a signal handler returns. */
int unw_is_signal_frame(unw_cursor_t* cursor);
int unw_is_plt_entry(unw_cursor_t* cursor);

/* -UNW_ENOINFO, with `info` cleared, if there is no unwind information. */
int unw_get_proc_info(unw_cursor_t* cursor, unw_proc_info_t* info);
int unw_get_proc_info_by_ip(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                            void* arg);
/* For a find_proc_info callback: searches the .eh_frame_hdr at `header` in the target, which
 * covers [start_ip, end_ip). The two exidx arguments are for 32-bit Arm, and are ignored. */
int unw_get_proc_info_in_range(unw_word_t start_ip, unw_word_t end_ip, unw_word_t header,
                               unw_word_t header_size, unw_word_t exidx, unw_word_t exidx_size,
                               unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                               int need_unwind_info, void* arg);

/* The linker's name of the procedure, and the IP's distance from it; `offset` may be NULL. A name
 * that does not fit is cut and terminated, with -UNW_ENOMEM and the offset set all the same. */
int unw_get_proc_name(unw_cursor_t* cursor, char* buffer, size_t size, unw_word_t* offset);
int unw_get_proc_name_by_ip(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                            unw_word_t* offset, void* arg);
/* Likewise the path of the module, and the IP's offset in that file. */
int unw_get_elf_filename(unw_cursor_t* cursor, char* buffer, size_t size, unw_word_t* offset);
int unw_get_elf_filename_by_ip(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                               unw_word_t* offset, void* arg);

/* Takes an error with either sign. */
const char* unw_strerror(int error);

#ifdef __cplusplus
}
#endif

#include "libunwind-dynamic.h"

#endif
