/* usage: small_jit HOW. Runs generated code, which it announces as HOW says:
 *   luajit, wasmtime   to debuggers, in an object that is laid out as theirs are
 *   libgcc, searched   with __register_frame; the second has libgcc sort its records too
 *   damaged            in a list that runs in a circle, of objects that are cut short
 *   changing           as luajit, but by turns under two names at one address
 */
#include <elf.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "cases.h"
#include "compat/libunwind/programs/generated.h"

void __register_frame(void* section);

struct entry {
  struct entry* next;
  struct entry* previous;
  const void* object;
  uint64_t size;
};

/* Not exported, as in any program that has its JIT linked in. */
volatile struct {
  uint32_t version;
  uint32_t action;
  struct entry* changed;
  struct entry* first;
} __jit_debug_descriptor = {1, 0, NULL, NULL};

#define NAMES "\0.text\0.eh_frame\0.symtab\0.strtab\0trace_1\0trace_2"
enum { text_name = 1, frames_name = 7, symbols_name = 17, names_name = 25, trace_name = 33 };

struct object {
  Elf64_Ehdr header;
  Elf64_Shdr sections[5];
  Elf64_Sym symbols[2];
  char names[sizeof NAMES + 7];
  unsigned char text[128];
  unsigned char frames[64];
};

static struct generated* made;
static struct object object;
static struct entry entry = {.object = &object, .size = sizeof object};

static void make_object(int is_wasmtime) {
  const size_t size = made->framed - made->plain;
  object = (struct object){
      .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = is_wasmtime ? ET_DYN : ET_REL,
                 .e_machine = instruction_size == 1 ? EM_X86_64 : EM_AARCH64,
                 .e_version = EV_CURRENT,
                 .e_shoff = offsetof(struct object, sections),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = 5,
                 .e_shstrndx = 4},
      .sections = {{0},
                   {text_name, is_wasmtime ? SHT_PROGBITS : SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR,
                    made->plain, offsetof(struct object, text), size},
                   {frames_name, SHT_PROGBITS, SHF_ALLOC, 0, offsetof(struct object, frames),
                    sizeof object.frames},
                   {symbols_name, SHT_SYMTAB, 0, 0, offsetof(struct object, symbols),
                    sizeof object.symbols, 4, 1, 8, sizeof(Elf64_Sym)},
                   {names_name, SHT_STRTAB, 0, 0, offsetof(struct object, names), sizeof NAMES}},
      .symbols = {{0}, {trace_name, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0, size}},
      .names = NAMES};
  /* Four-byte addresses, counted from where they are stored or else from the code. */
  memcpy(object.frames, made->frames, 24);
  object.frames[16] = is_wasmtime ? 0x1b : 0x23;
  const int32_t fde[] = {28, 28, is_wasmtime ? -(int32_t)sizeof object.text - 32 : 0,
                         (int32_t)size};
  memcpy(object.frames + 24, fde, sizeof fde);
  memcpy(object.frames + 24 + sizeof fde + 1, plain_rules, sizeof plain_rules);
  __jit_debug_descriptor.first = &entry;
}

static void damage_list(void) {
  static struct entry others[sizeof object];
  for (size_t size = 0; size < sizeof object; ++size)
    others[size] = (struct entry){&others[(size + 1) % sizeof object], NULL, &object,
                                  size == 1 ? UINT64_MAX : size / 2};
  __jit_debug_descriptor.first = others;
}

static _Unwind_Reason_Code go_on(struct _Unwind_Context* context, void* unused) {
  (void)context;
  (void)unused;
  return _URC_NO_REASON;
}

static void register_many(int searches) {
  __register_frame(made->frames);
  for (int count = 0; count < 300; ++count) __register_frame(generate()->frames);
  if (searches) _Unwind_Backtrace(go_on, NULL);
}

APART static void case_jit(void) {
  ((generated_function)made->plain)(stop_here);
  after = 1;
}

APART static void first_turn(void) { after = usleep(3000); }
APART static void second_turn(void) { after = usleep(3000) + 1; }

static void keep_changing(void) {
  puts("ready");
  fflush(stdout);
  for (unsigned turn = 0;; turn ^= 1) {
    object.symbols[1].st_name = trace_name + turn * sizeof "trace_1";
    ((generated_function)made->plain)(turn == 0 ? first_turn : second_turn);
  }
}

int main(int argc, char** argv) {
  static void (*const cases[])(void) = {case_jit, NULL};
  CHECK(argc == 2);
  const char* how = argv[1];
  made = generate();
  if (strcmp(how, "libgcc") == 0 || strcmp(how, "searched") == 0) {
    register_many(strcmp(how, "searched") == 0);
  } else {
    make_object(strcmp(how, "wasmtime") == 0);
  }
  if (strcmp(how, "damaged") == 0) damage_list();
  if (strcmp(how, "changing") == 0) keep_changing();
  return run_cases(cases);
}
