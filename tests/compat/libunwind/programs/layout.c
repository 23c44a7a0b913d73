/* Prints the sizes, offsets and constants that a binary has built in. */
#include "check.h"

#include <stddef.h>

#define SHOW(value) printf("%s %ld\n", #value, (long)(value));
#define TYPE(type) SHOW(sizeof(type)) SHOW(_Alignof(type))
#define FIELD(type, name) SHOW(offsetof(type, name)) SHOW(sizeof(((type*)0)->name))

int main(void) {
  // clang-format off
  TYPE(unw_cursor_t) TYPE(unw_context_t) TYPE(unw_fpreg_t) TYPE(unw_proc_info_t)
  TYPE(unw_save_loc_t) TYPE(unw_dyn_info_t) TYPE(unw_dyn_op_t) TYPE(unw_dyn_region_info_t)
  TYPE(unw_dyn_info_list_t) SHOW(_U_dyn_region_info_size(3))
  FIELD(unw_proc_info_t, start_ip) FIELD(unw_proc_info_t, end_ip) FIELD(unw_proc_info_t, lsda)
  FIELD(unw_proc_info_t, handler) FIELD(unw_proc_info_t, gp) FIELD(unw_proc_info_t, flags)
  FIELD(unw_proc_info_t, format) FIELD(unw_proc_info_t, unwind_info_size)
  FIELD(unw_proc_info_t, unwind_info) FIELD(unw_proc_info_t, extra) FIELD(unw_save_loc_t, type)
  FIELD(unw_save_loc_t, u.addr) FIELD(unw_save_loc_t, u.regnum) FIELD(unw_save_loc_t, extra)
  FIELD(unw_dyn_info_t, next) FIELD(unw_dyn_info_t, prev) FIELD(unw_dyn_info_t, start_ip)
  FIELD(unw_dyn_info_t, end_ip) FIELD(unw_dyn_info_t, gp) FIELD(unw_dyn_info_t, format)
  FIELD(unw_dyn_info_t, load_offset) FIELD(unw_dyn_info_t, u.pi.name_ptr)
  FIELD(unw_dyn_info_t, u.pi.handler) FIELD(unw_dyn_info_t, u.pi.flags)
  FIELD(unw_dyn_info_t, u.pi.regions) FIELD(unw_dyn_info_t, u.ti.segbase)
  FIELD(unw_dyn_info_t, u.ti.table_len) FIELD(unw_dyn_info_t, u.ti.table_data)
  FIELD(unw_dyn_info_t, u.rti.name_ptr) FIELD(unw_dyn_info_t, u.rti.segbase)
  FIELD(unw_dyn_info_t, u.rti.table_len) FIELD(unw_dyn_info_t, u.rti.table_data)
  FIELD(unw_dyn_op_t, tag) FIELD(unw_dyn_op_t, qp) FIELD(unw_dyn_op_t, reg)
  FIELD(unw_dyn_op_t, when) FIELD(unw_dyn_op_t, val) FIELD(unw_dyn_region_info_t, next)
  FIELD(unw_dyn_region_info_t, insn_count) FIELD(unw_dyn_region_info_t, op_count)
  FIELD(unw_dyn_region_info_t, op) FIELD(unw_dyn_info_list_t, version)
  FIELD(unw_dyn_info_list_t, generation) FIELD(unw_dyn_info_list_t, first)
  FIELD(unw_accessors_t, find_proc_info) FIELD(unw_accessors_t, put_unwind_info)
  FIELD(unw_accessors_t, get_dyn_info_list_addr) FIELD(unw_accessors_t, access_mem)
  FIELD(unw_accessors_t, access_reg) FIELD(unw_accessors_t, access_fpreg)
  FIELD(unw_accessors_t, resume) FIELD(unw_accessors_t, get_proc_name)
  FIELD(unw_context_t, uc_mcontext) SHOW(UNW_ESUCCESS) SHOW(UNW_EUNSPEC) SHOW(UNW_ENOMEM)
  SHOW(UNW_EBADREG) SHOW(UNW_EREADONLYREG) SHOW(UNW_ESTOPUNWIND) SHOW(UNW_EINVALIDIP)
  SHOW(UNW_EBADFRAME) SHOW(UNW_EINVAL) SHOW(UNW_EBADVERSION) SHOW(UNW_ENOINFO) SHOW(UNW_REG_IP)
  SHOW(UNW_REG_SP) SHOW(UNW_REG_EH) SHOW(UNW_REG_LAST) SHOW(UNW_NUM_EH_REGS) SHOW(UNW_CACHE_NONE)
  SHOW(UNW_CACHE_GLOBAL) SHOW(UNW_CACHE_PER_THREAD) SHOW(UNW_INIT_SIGNAL_FRAME) SHOW(UNW_SLT_NONE)
  SHOW(UNW_SLT_MEMORY) SHOW(UNW_SLT_REG) SHOW(UNW_INFO_FORMAT_DYNAMIC) SHOW(UNW_INFO_FORMAT_TABLE)
  SHOW(UNW_INFO_FORMAT_REMOTE_TABLE) SHOW(UNW_INFO_FORMAT_ARM_EXIDX) SHOW(UNW_INFO_FORMAT_IP_OFFSET)
  SHOW(UNW_DYN_STOP) SHOW(UNW_DYN_SAVE_REG) SHOW(UNW_DYN_SPILL_FP_REL) SHOW(UNW_DYN_SPILL_SP_REL)
  SHOW(UNW_DYN_ADD) SHOW(UNW_DYN_POP_FRAMES) SHOW(UNW_DYN_LABEL_STATE) SHOW(UNW_DYN_COPY_STATE)
  SHOW(UNW_DYN_ALIAS)
#ifdef __x86_64__
  SHOW(UNW_X86_64_RAX) SHOW(UNW_X86_64_RDX) SHOW(UNW_X86_64_RCX) SHOW(UNW_X86_64_RBX)
  SHOW(UNW_X86_64_RSI) SHOW(UNW_X86_64_RDI) SHOW(UNW_X86_64_RBP) SHOW(UNW_X86_64_RSP)
  SHOW(UNW_X86_64_R8) SHOW(UNW_X86_64_R9) SHOW(UNW_X86_64_R10) SHOW(UNW_X86_64_R11)
  SHOW(UNW_X86_64_R12) SHOW(UNW_X86_64_R13) SHOW(UNW_X86_64_R14) SHOW(UNW_X86_64_R15)
  SHOW(UNW_X86_64_RIP) SHOW(UNW_X86_64_CFA)
#else
  FIELD(unw_context_t, uc_mcontext.regs) FIELD(unw_context_t, uc_mcontext.sp)
  FIELD(unw_context_t, uc_mcontext.pc)
#endif
      // clang-format on
      return 0;
}
