#pragma once

// libunwind.so.8 holds all the state and nearly all the code, under the local names. The library
// of the generic names only forwards to it.
#ifndef UNSPOOL_GENERIC_NAMES
#define UNW_LOCAL_ONLY
#endif

#pragma GCC visibility push(default)
#include <unspool/compat/libunwind-coredump.h>
#include <unspool/compat/libunwind-ptrace.h>

// In no header of the original's, yet called by perf and others.
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
#define unw_find_debug_frame UNW_OBJ(dwarf_find_debug_frame)
#define unw_setcontext UNW_ARCH_OBJ(setcontext)
extern "C" {
int unw_search_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t* table,
                     unw_proc_info_t* info, int need_unwind_info, void* arg);
int unw_find_debug_frame(int found, unw_dyn_info_t* table, unw_word_t ip, unw_word_t base,
                         const char* path, unw_word_t start, unw_word_t end);
int unw_setcontext(unw_context_t* context);
unw_word_t _U_dyn_info_list_addr();
}
#pragma GCC visibility pop

#include <algorithm>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/result.hpp"

namespace unspool::libunwind {

/// libunwind's negated error code for one of our errors.
constexpr int code_of(const Error& error) {
  switch (error.kind) {
    case ErrorKind::not_found:
      return -UNW_ENOINFO;
    case ErrorKind::bad_version:
      return -UNW_EBADVERSION;
    case ErrorKind::no_memory:
      return -UNW_ENOMEM;
    case ErrorKind::system:
      return -UNW_EUNSPEC;
    default:
      return -UNW_EINVAL;
  }
}

constexpr int code_of(const Status& status) { return status ? 0 : code_of(status.error()); }

/// Where the functions that name an address put their answer.
struct NameOutput {
  int set(std::string_view name, uint64_t distance) const {
    if (offset != nullptr) *offset = distance;
    if (size == 0) return -UNW_ENOMEM;
    *std::copy_n(name.begin(), std::min(name.size(), size - 1), buffer) = '\0';
    return name.size() < size ? 0 : -UNW_ENOMEM;
  }

  int fail(int code = -UNW_ENOINFO) const {
    if (size != 0) buffer[0] = '\0';
    return code;
  }

  char* buffer;
  size_t size;
  unw_word_t* offset;
};

}  // namespace unspool::libunwind
