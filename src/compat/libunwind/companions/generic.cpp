// The generic names, each a jump to the function that has the local name.

#define UNSPOOL_GENERIC_NAMES
#include "compat/libunwind/address_space.hpp"

using unspool::libunwind::shared;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define LOCAL_NAME(name) UNW_PASTE(UNW_PASTE(_UL, UNW_TARGET), _##name)
#define FORWARD(result, name, parameters, arguments)                            \
  extern "C" [[gnu::visibility("default")]] result LOCAL_NAME(name) parameters; \
  result UNW_OBJ(name) parameters { return LOCAL_NAME(name) arguments; }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
FORWARD(int, apply_reg_state, (unw_cursor_t* cursor, void* state), (cursor, state))
FORWARD(void, destroy_addr_space, (unw_addr_space_t space), (space))
FORWARD(int, dwarf_find_debug_frame, (int found, unw_dyn_info_t* table, unw_word_t ip, unw_word_t
        base, const char* path, unw_word_t start, unw_word_t end), (found, table, ip, base, path,
        start, end))
FORWARD(int, dwarf_search_unwind_table, (unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t*
        table, unw_proc_info_t* info, int need, void* arg), (space, ip, table, info, need, arg))
FORWARD(int, get_elf_filename, (unw_cursor_t* cursor, char* buffer, size_t size, unw_word_t*
        offset), (cursor, buffer, size, offset))
FORWARD(int, get_elf_filename_by_ip, (unw_addr_space_t space, unw_word_t ip, char* buffer, size_t
        size, unw_word_t* offset, void* arg), (space, ip, buffer, size, offset, arg))
FORWARD(int, get_fpreg, (unw_cursor_t* cursor, unw_regnum_t reg, unw_fpreg_t* value), (cursor, reg,
        value))
FORWARD(int, get_proc_info, (unw_cursor_t* cursor, unw_proc_info_t* info), (cursor, info))
FORWARD(int, get_proc_info_by_ip, (unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
        void* arg), (space, ip, info, arg))
FORWARD(int, get_proc_info_in_range, (unw_word_t start, unw_word_t end, unw_word_t header,
        unw_word_t header_size, unw_word_t exidx, unw_word_t exidx_size, unw_addr_space_t space,
        unw_word_t ip, unw_proc_info_t* info, int need, void* arg), (start, end, header,
        header_size, exidx, exidx_size, space, ip, info, need, arg))
FORWARD(int, get_proc_name, (unw_cursor_t* cursor, char* buffer, size_t size, unw_word_t* offset),
        (cursor, buffer, size, offset))
FORWARD(int, get_proc_name_by_ip, (unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
        unw_word_t* offset, void* arg), (space, ip, buffer, size, offset, arg))
FORWARD(int, get_reg, (unw_cursor_t* cursor, unw_regnum_t reg, unw_word_t* value), (cursor, reg,
        value))
FORWARD(int, get_save_loc, (unw_cursor_t* cursor, unw_regnum_t reg, unw_save_loc_t* location),
        (cursor, reg, location))
FORWARD(int, init_local, (unw_cursor_t* cursor, unw_context_t* context), (cursor, context))
FORWARD(int, init_local2, (unw_cursor_t* cursor, unw_context_t* context, int flags), (cursor,
        context, flags))
FORWARD(int, is_plt_entry, (unw_cursor_t* cursor), (cursor))
FORWARD(int, is_signal_frame, (unw_cursor_t* cursor), (cursor))
FORWARD(int, reg_states_iterate, (unw_cursor_t* cursor, unw_reg_states_callback callback, void*
        token), (cursor, callback, token))
FORWARD(int, resume, (unw_cursor_t* cursor), (cursor))
FORWARD(int, set_cache_size, (unw_addr_space_t space, size_t size, int flags), (space, size, flags))
FORWARD(int, set_caching_policy, (unw_addr_space_t space, unw_caching_policy_t policy), (space,
        policy))
FORWARD(int, set_fpreg, (unw_cursor_t* cursor, unw_regnum_t reg, unw_fpreg_t value), (cursor, reg,
        value))
FORWARD(void, set_iterate_phdr_function, (unw_addr_space_t space, unw_iterate_phdr_func_t function),
        (space, function))
FORWARD(int, set_reg, (unw_cursor_t* cursor, unw_regnum_t reg, unw_word_t value), (cursor, reg,
        value))
FORWARD(int, step, (unw_cursor_t* cursor), (cursor))
// clang-format on

unw_addr_space_t unw_create_addr_space(unw_accessors_t* accessors, int byte_order) {
  return shared().create_space(accessors, byte_order);
}

int unw_init_remote(unw_cursor_t* cursor, unw_addr_space_t space, void* arg) {
  return shared().init_remote(cursor, space, arg);
}

namespace {

constinit unw_addr_space stands_for_local_space{.is_local = true};

}  // namespace

constinit unw_addr_space_t unw_local_addr_space = &stands_for_local_space;
