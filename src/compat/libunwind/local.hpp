#pragma once

#include "compat/libunwind/abi.hpp"

// The callbacks of the local address space, whose `arg` is an `unw_context_t`. All are
// thread-safe and signal-safe.

namespace unspool::libunwind::local {

int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                   int need_unwind_info, void* arg);
void put_unwind_info(unw_addr_space_t space, unw_proc_info_t* info, void* arg);
int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t* address, void* arg);
int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int write, void* arg);
int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t* value, int write, void* arg);
int access_fpreg(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t* value, int write,
                 void* arg);
int resume(unw_addr_space_t space, unw_cursor_t* cursor, void* arg);
int get_proc_name(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                  unw_word_t* offset, void* arg);
int get_elf_filename(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                     unw_word_t* offset, void* arg);

/// `get_proc_name` for a cursor's frame, which keeps its module loaded.
int name_frame(Address address, const NameOutput& out);

inline constexpr unw_accessors_t accessors{
    find_proc_info, put_unwind_info, get_dyn_info_list_addr, access_mem,       access_reg,
    access_fpreg,   resume,          get_proc_name,          get_elf_filename,
};

}  // namespace unspool::libunwind::local
