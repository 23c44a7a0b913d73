#include "generated_link.h"

#include <sys/mman.h>

#include "check.h"

void __register_frame(void* section);
void __deregister_frame(void* section);

#ifdef __x86_64__
enum { sp_column = 7, fp_column = 6, return_column = 16, frame_pointer = UNW_X86_64_RBP };
enum { instruction_unit = 1, size_to_return = 13, code_size = 15, pushed_by_call = 8 };

static void write_code(char* start, unsigned frame_size) {
  const unsigned char code[code_size] = {0x55,             /* push %rbp */
                                         0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
                                         0x48, 0x81, 0xec, frame_size % 256, frame_size >> 8,
                                         0,    0,    /* sub $frame_size, %rsp */
                                         0xff, 0xd6, /* call *%rsi */
                                         0xc9,       /* leave */
                                         0xc3};      /* ret */
  memcpy(start, code, sizeof code);
}
#else
enum { sp_column = 31, fp_column = 29, return_column = 30, frame_pointer = UNW_AARCH64_X29 };
enum { instruction_unit = 4, size_to_return = 16, code_size = 28, pushed_by_call = 0 };

static void write_code(char* start, unsigned frame_size) {
  const uint32_t code[] = {0xa9bf7bfd,                    /* stp x29, x30, [sp, -16]! */
                           0x910003fd,                    /* mov x29, sp */
                           0xd10003ff | frame_size << 10, /* sub sp, sp, frame_size */
                           0xd63f0020,                    /* blr x1 */
                           0x910003bf,                    /* mov sp, x29 */
                           0xa8c17bfd,                    /* ldp x29, x30, [sp], 16 */
                           0xd65f03c0};                   /* ret */
  memcpy(start, code, sizeof code);
}
#endif

/* The saved frame pointer and the return address. */
enum { record_size = 16 };

char* map_code(void* address, size_t size) {
  char* code =
      mmap(address, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(code != MAP_FAILED && (address == NULL || code == address));
  return code;
}

void generate_link(struct generated_link* link, char* return_address, unsigned frame_size) {
  char* start = return_address - size_to_return;
  write_code(start, frame_size);
  __builtin___clear_cache(start, start + code_size);
  link->function = (link_function)start;
  link->frame_size = frame_size;
}

/* Both descriptions are right only at the call, which is the one place that is walked. */
static void describe_by_region(struct generated_link* link) {
  enum { max_operations = 4 };
  const unw_word_t size = link->frame_size;
  unw_dyn_region_info_t* region = calloc(1, _U_dyn_region_info_size(max_operations));
  region->insn_count = code_size / instruction_unit;
  region->op_count = max_operations;
  unw_dyn_op_t* next = region->op;
  _U_dyn_op_add(next++, _U_QP_TRUE, 0, UNW_REG_SP, -(size + record_size - pushed_by_call));
  _U_dyn_op_spill_sp_rel(next++, _U_QP_TRUE, 1, frame_pointer, size);
  if (pushed_by_call == 0) _U_dyn_op_spill_sp_rel(next++, _U_QP_TRUE, 1, return_column, size + 8);
  _U_dyn_op_stop(next);
  link->info = (unw_dyn_info_t){.start_ip = (unw_word_t)link->function,
                                .end_ip = (unw_word_t)link->function + code_size,
                                .format = UNW_INFO_FORMAT_DYNAMIC,
                                .u.pi.regions = region};
}

static void describe_by_eh_frame(struct generated_link* link) {
  enum { cie_size = 24, fde_size = 40, def_cfa = 0x0c, saved_at = 0x80, minus_eight = 0x78 };
  const unsigned cfa_offset = link->frame_size + record_size;
  const uint32_t cie_header[] = {cie_size - 4, 0};
  /* Version 1, with absolute addresses. */
  const unsigned char cie[] = {1, 'z', 'R', 0, 1, minus_eight, return_column, 1, 0};
  const uint32_t fde_header[] = {fde_size - 4, cie_size + 4};
  const uint64_t range[] = {(uintptr_t)link->function, code_size};
  const unsigned char cfa_rule[] = {def_cfa, sp_column, 0x80 | cfa_offset % 128, cfa_offset / 128};
  const unsigned char saved_rules[] = {saved_at + return_column, 1, saved_at + fp_column, 2};
  unsigned char* fde = link->eh_frame + cie_size;
  /* The rules follow the length of the augmentation, which is zero. */
  unsigned char* rules = fde + sizeof fde_header + sizeof range + 1;
  memset(link->eh_frame, 0, sizeof link->eh_frame);
  memcpy(link->eh_frame, cie_header, sizeof cie_header);
  memcpy(link->eh_frame + sizeof cie_header, cie, sizeof cie);
  memcpy(fde, fde_header, sizeof fde_header);
  memcpy(fde + sizeof fde_header, range, sizeof range);
  memcpy(rules, cfa_rule, sizeof cfa_rule);
  memcpy(rules + sizeof cfa_rule, saved_rules, sizeof saved_rules);
}

void register_link(struct generated_link* link, enum registration registration) {
  link->registration = registration;
  if (registration == by_dyn_register) {
    describe_by_region(link);
    _U_dyn_register(&link->info);
  } else {
    describe_by_eh_frame(link);
    __register_frame(link->eh_frame);
  }
}

void withdraw_link(struct generated_link* link) {
  if (link->registration == by_dyn_register) {
    _U_dyn_cancel(&link->info);
    free(link->info.u.pi.regions);
  } else {
    __deregister_frame(link->eh_frame);
  }
}
