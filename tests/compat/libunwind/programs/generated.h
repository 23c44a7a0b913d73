/* Code without call frame information, copied to anonymous memory as a JIT would make it, and
 * each way of describing it. Each function sets SAVED_REGISTER to 0x77 and calls its argument. */
#ifndef GENERATED_H
#define GENERATED_H

#include <stddef.h>
#include <sys/mman.h>

#include "check.h"

typedef void (*generated_function)(void (*callee)(void));
LABEL extern const char plain_code[], framed_code[], end_of_code[];

#define OP(tag, when, reg, value) {UNW_DYN_##tag, _U_QP_TRUE, reg, when, (unw_word_t)(value)}

#ifdef __x86_64__
__asm__(
    ".pushsection .rodata\n"
    "plain_code: push %rbx; sub $32, %rsp; mov $0x77, %ebx; call *%rdi\n"
    "add $32, %rsp; pop %rbx; ret\n"
    "framed_code: push %rbp; mov %rsp, %rbp; push %rbx; sub $40, %rsp; mov $0x77, %ebx\n"
    "call *%rdi; mov -8(%rbp), %rbx; leave; ret\n"
    "end_of_code: .popsection");
/* Out of order, as is allowed. */
static const unw_dyn_op_t plain_ops[] = {OP(ADD, 1, UNW_REG_SP, -32),
                                         OP(SPILL_SP_REL, 0, SAVED_REGISTER, 0),
                                         OP(ADD, 0, UNW_REG_SP, -8), OP(POP_FRAMES, 16, 0, 1)};
static const unw_dyn_op_t framed_ops[] = {
    OP(ADD, 0, UNW_REG_SP, -8), OP(SPILL_SP_REL, 0, FP_REGISTER, 0),
    OP(SAVE_REG, 1, UNW_REG_SP, FP_REGISTER), OP(SPILL_FP_REL, 4, SAVED_REGISTER, -8)};
enum { instruction_size = 1, prologue_length = 5, return_column = 16 };
/* cfa = rsp + 48; the return address and rbx are at cfa - 8 and cfa - 16. */
static const unsigned char plain_rules[] = {0x0c, 7, 48, 0x80 + 16, 1, 0x80 + 3, 2};
#else
__asm__(
    ".pushsection .rodata\n.p2align 2\n"
    "plain_code: sub sp, sp, 48; stp x19, x30, [sp, 32]; mov x19, 0x77; blr x0\n"
    "ldp x19, x30, [sp, 32]; add sp, sp, 48; ret\n"
    "framed_code: stp x29, x30, [sp, -32]!; mov x29, sp; str x19, [x29, 16]; sub sp, sp, 48\n"
    "mov x19, 0x77; blr x0; mov sp, x29; ldr x19, [sp, 16]; ldp x29, x30, [sp], 32; ret\n"
    "end_of_code: .popsection");
static const unw_dyn_op_t plain_ops[] = {OP(SPILL_SP_REL, 1, 30, 40),
                                         OP(SPILL_SP_REL, 1, SAVED_REGISTER, 32),
                                         OP(ADD, 0, UNW_REG_SP, -48), OP(POP_FRAMES, 5, 0, 1)};
static const unw_dyn_op_t framed_ops[] = {
    OP(SPILL_SP_REL, 0, FP_REGISTER, 0), OP(SPILL_SP_REL, 0, 30, 8), OP(ADD, 0, UNW_REG_SP, -32),
    OP(SAVE_REG, 1, UNW_REG_SP, FP_REGISTER), OP(SPILL_FP_REL, 2, SAVED_REGISTER, 16)};
enum { instruction_size = 4, prologue_length = 2, return_column = 30 };
static const unsigned char plain_rules[] = {0x0c, 31, 48, 0x80 + 30, 1, 0x80 + 19, 2};
#endif

struct generated {
  char code[128];
  /* A CIE, an FDE for `plain` and a terminator. */
  unsigned char frames[24 + 32 + 8];
  int32_t table[2];
  unw_word_t plain, framed, end;
};

static inline struct generated* generate(void) {
  struct generated* made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(made != MAP_FAILED);
  made->plain = (unw_word_t)memcpy(made->code + 16, plain_code, end_of_code - plain_code);
  made->framed = made->plain + (framed_code - plain_code);
  made->end = made->plain + (end_of_code - plain_code);
  __builtin___clear_cache(made->code, made->code + sizeof made->code);

  const unsigned char cie[] = {20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, return_column,
                               1,  0};
  const unw_word_t fde[] = {28 | 28ULL << 32, made->plain, made->framed - made->plain};
  memcpy(made->frames, cie, sizeof cie);
  memcpy(made->frames + 24, fde, sizeof fde);
  memcpy(made->frames + 24 + sizeof fde + 1, plain_rules, sizeof plain_rules);
  return made;
}

static inline unw_dyn_region_info_t* new_region(int length, const unw_dyn_op_t* ops, size_t size) {
  /* With a spare operation, which ends the list. */
  unw_dyn_region_info_t* region = calloc(1, _U_dyn_region_info_size(size / sizeof *ops + 1));
  region->insn_count = length;
  region->op_count = size / sizeof *ops + 1;
  memcpy((char*)region + _U_dyn_region_info_size(0), ops, size);
  return region;
}

static inline unw_dyn_info_t by_regions(unw_word_t start, unw_word_t end, const unw_dyn_op_t* ops,
                                        size_t size) {
  unw_dyn_info_t info = {.start_ip = start, .end_ip = end, .gp = 99};
  info.format = UNW_INFO_FORMAT_DYNAMIC;
  info.u.pi.name_ptr = (unw_word_t) "generated";
  info.u.pi.handler = 88;
  info.u.pi.regions = new_region((end - start) / instruction_size, ops, size);
  return info;
}

static inline unw_dyn_info_t by_table(struct generated* made, int format) {
  unw_dyn_info_t info = {.start_ip = made->plain, .end_ip = made->framed, .gp = 99};
  info.format = format;
  made->table[0] = format == UNW_INFO_FORMAT_IP_OFFSET ? 0 : made->plain - (unw_word_t)made;
  made->table[1] = offsetof(struct generated, frames) + 24;
  info.u.rti = (unw_dyn_remote_table_info_t){(unw_word_t) "generated", (unw_word_t)made, 1,
                                             (unw_word_t)made->table};
  return info;
}

#endif
