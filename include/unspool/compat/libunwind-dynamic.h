/* How a JIT tells unwinders about the code that it makes. Include <libunwind.h> instead. */
#ifndef UNSPOOL_LIBUNWIND_DYNAMIC_H
#define UNSPOOL_LIBUNWIND_DYNAMIC_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  UNW_INFO_FORMAT_DYNAMIC = 0,      /* u.pi: regions of operations. */
  UNW_INFO_FORMAT_TABLE = 1,        /* u.ti: a sorted table of FDEs. */
  UNW_INFO_FORMAT_REMOTE_TABLE = 2, /* u.rti: the same, in the target's memory. */
  UNW_INFO_FORMAT_ARM_EXIDX = 3,    /* Not supported. */
  UNW_INFO_FORMAT_IP_OFFSET = 4     /* u.rti, with function starts counted from start_ip. */
} unw_dyn_info_format_t;

typedef enum {
  UNW_DYN_STOP = 0,         /* Ends the region's operations. */
  UNW_DYN_SAVE_REG = 1,     /* `reg` is copied to register `val`. */
  UNW_DYN_SPILL_FP_REL = 2, /* `reg` is stored at the frame pointer plus `val`. */
  UNW_DYN_SPILL_SP_REL = 3, /* `reg` is stored at the stack pointer plus `val`. */
  UNW_DYN_ADD = 4,          /* `val` is added to `reg`. */
  UNW_DYN_POP_FRAMES = 5,   /* All is again as on entry to the procedure. */
  UNW_DYN_LABEL_STATE = 6,  /* `val` names the state in which the region starts. */
  UNW_DYN_COPY_STATE = 7,   /* The region starts in the state named `val`. */
  UNW_DYN_ALIAS = 8         /* Not supported. */
} unw_dyn_operation_t;

/* Instructions are counted in bytes on x86-64, and in fours of bytes on AArch64. */
typedef struct unw_dyn_op {
  int8_t tag;
  int8_t qp; /* _U_QP_TRUE */
  int16_t reg;
  int32_t when; /* The instruction of the region that has this effect. */
  unw_word_t val;
} unw_dyn_op_t;

typedef struct unw_dyn_region_info {
  struct unw_dyn_region_info* next;
  int32_t insn_count; /* If negative, the region is that many at the procedure's end. */
  uint32_t op_count;
  unw_dyn_op_t op[1]; /* Allocate with _U_dyn_region_info_size. */
} unw_dyn_region_info_t;

typedef struct unw_dyn_proc_info {
  unw_word_t name_ptr;
  unw_word_t handler;
  uint32_t flags;
  int32_t pad0;
  unw_dyn_region_info_t* regions;
} unw_dyn_proc_info_t;

/* Each of the table's `table_len` words is a pair of int32_t: the offsets from `segbase` of a
 * function and of its FDE, which has the format of .eh_frame. */
typedef struct unw_dyn_table_info {
  unw_word_t name_ptr;
  unw_word_t segbase;
  unw_word_t table_len;
  unw_word_t* table_data;
} unw_dyn_table_info_t;

typedef struct unw_dyn_remote_table_info {
  unw_word_t name_ptr;
  unw_word_t segbase;
  unw_word_t table_len;
  unw_word_t table_data;
} unw_dyn_remote_table_info_t;

/* `next`, `prev` and `pad` belong to the library. */
typedef struct unw_dyn_info {
  struct unw_dyn_info* next;
  struct unw_dyn_info* prev;
  unw_word_t start_ip;
  unw_word_t end_ip;
  unw_word_t gp;
  int32_t format;
  int32_t pad;
  unw_word_t load_offset; /* Ignored. */
  union {
    unw_dyn_proc_info_t pi;
    unw_dyn_table_info_t ti;
    unw_dyn_remote_table_info_t rti;
  } u;
} unw_dyn_info_t;

typedef struct unw_dyn_info_list {
  uint32_t version;
  uint32_t generation;
  unw_dyn_info_t* first;
} unw_dyn_info_list_t;

/* `info`, and all that it points to, must stay as it is until it is cancelled. Both take constant
 * time and are thread-safe, but not signal-safe. */
void _U_dyn_register(unw_dyn_info_t* info);
void _U_dyn_cancel(unw_dyn_info_t* info);

#ifdef __cplusplus
}
#endif

#define _U_TDEP_QP_TRUE 0
#define _U_QP_TRUE _U_TDEP_QP_TRUE

#define _U_dyn_region_info_size(count) \
  (offsetof(unw_dyn_region_info_t, op) + (size_t)(count) * sizeof(unw_dyn_op_t))

#define _U_dyn_op(tag, qp, when, reg, val) \
  (__extension__(unw_dyn_op_t){(tag), (qp), (reg), (when), (unw_word_t)(val)})

/* Each of these fills in the unw_dyn_op_t that `out` points to. */
#define _U_dyn_op_stop(out) (*(out) = _U_dyn_op(UNW_DYN_STOP, _U_QP_TRUE, -1, 0, 0))
#define _U_dyn_op_save_reg(out, qp, when, reg, to) \
  (*(out) = _U_dyn_op(UNW_DYN_SAVE_REG, qp, when, reg, to))
#define _U_dyn_op_spill_fp_rel(out, qp, when, reg, offset) \
  (*(out) = _U_dyn_op(UNW_DYN_SPILL_FP_REL, qp, when, reg, offset))
#define _U_dyn_op_spill_sp_rel(out, qp, when, reg, offset) \
  (*(out) = _U_dyn_op(UNW_DYN_SPILL_SP_REL, qp, when, reg, offset))
#define _U_dyn_op_add(out, qp, when, reg, amount) \
  (*(out) = _U_dyn_op(UNW_DYN_ADD, qp, when, reg, amount))
#define _U_dyn_op_pop_frames(out, qp, when, count) \
  (*(out) = _U_dyn_op(UNW_DYN_POP_FRAMES, qp, when, 0, count))
#define _U_dyn_op_label_state(out, label) \
  (*(out) = _U_dyn_op(UNW_DYN_LABEL_STATE, _U_QP_TRUE, -1, 0, label))
#define _U_dyn_op_copy_state(out, label) \
  (*(out) = _U_dyn_op(UNW_DYN_COPY_STATE, _U_QP_TRUE, -1, 0, label))
#define _U_dyn_op_alias(out, qp, when, address) \
  (*(out) = _U_dyn_op(UNW_DYN_ALIAS, qp, when, 0, address))

#endif
