/* Callbacks that walk the threads of a core file. Link with -lunwind-coredump -lunwind-generic.
 * A handle is for one thread at a time; none of this is signal-safe. */
#ifndef UNSPOOL_LIBUNWIND_COREDUMP_H
#define UNSPOOL_LIBUNWIND_COREDUMP_H

#include "libunwind.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The `arg` for unw_init_remote and the callbacks below. */
struct UCD_info;

/* NULL if the file is not a core of this processor. */
struct UCD_info* _UCD_create(const char* path);
void _UCD_destroy(struct UCD_info* core);

int _UCD_get_num_threads(struct UCD_info* core);
/* Thread 0 is selected at first. An index out of range changes nothing. */
void _UCD_select_thread(struct UCD_info* core, int index);
/* The selected thread's ID, and the signal that the dump records for it. */
pid_t _UCD_get_pid(struct UCD_info* core);
int _UCD_get_cursig(struct UCD_info* core);

/* Modules are found from the core's notes. These say where one's file is now, given the index of
 * one of its program headers in the core, or an address in it. They return 0, or -1. */
int _UCD_add_backing_file_at_segment(struct UCD_info* core, int index, const char* path);
int _UCD_add_backing_file_at_vaddr(struct UCD_info* core, unsigned long address, const char* path);

/* Pass its address to unw_create_addr_space. For the sake of older programs only its first eight
 * slots exist, so do not read the others. */
extern unw_accessors_t _UCD_accessors;

int _UCD_find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                        int need_unwind_info, void* arg);
void _UCD_put_unwind_info(unw_addr_space_t space, unw_proc_info_t* info, void* arg);
int _UCD_get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t* address, void* arg);
int _UCD_access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int write,
                    void* arg);
int _UCD_access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t* value, int write,
                    void* arg);
int _UCD_access_fpreg(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t* value, int write,
                      void* arg);
int _UCD_resume(unw_addr_space_t space, unw_cursor_t* cursor, void* arg);
int _UCD_get_proc_name(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                       unw_word_t* offset, void* arg);
int _UCD_get_elf_filename(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                          unw_word_t* offset, void* arg);

#ifdef __cplusplus
}
#endif

#endif
