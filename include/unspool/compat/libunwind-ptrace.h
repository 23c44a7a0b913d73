/* Callbacks that walk a thread which the caller has stopped with ptrace. Link with
 * -lunwind-ptrace -lunwind-generic. A handle is for one thread at a time; none of this is
 * signal-safe. */
#ifndef UNSPOOL_LIBUNWIND_PTRACE_H
#define UNSPOOL_LIBUNWIND_PTRACE_H

#include "libunwind.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The `arg` for unw_init_remote and the callbacks below; NULL when out of memory. */
void* _UPT_create(pid_t thread);
void _UPT_destroy(void* arg);

/* Pass its address to unw_create_addr_space. For the sake of older programs only its first eight
 * slots exist, so do not read the others. */
extern unw_accessors_t _UPT_accessors;

int _UPT_find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                        int need_unwind_info, void* arg);
void _UPT_put_unwind_info(unw_addr_space_t space, unw_proc_info_t* info, void* arg);
int _UPT_get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t* address, void* arg);
int _UPT_access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int write,
                    void* arg);
int _UPT_access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t* value, int write,
                    void* arg);
int _UPT_access_fpreg(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t* value, int write,
                      void* arg);
int _UPT_resume(unw_addr_space_t space, unw_cursor_t* cursor, void* arg);
int _UPT_get_proc_name(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                       unw_word_t* offset, void* arg);
int _UPT_get_elf_filename(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                          unw_word_t* offset, void* arg);
/* The bits of a return address that hold its signature. */
unw_word_t _UPT_ptrauth_insn_mask(unw_addr_space_t space, void* arg);

#ifdef __cplusplus
}
#endif

#endif
