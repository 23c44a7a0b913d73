/* One view of ELF32 and ELF64 files, with the 64-bit records standing for both. The rules of
 * libelf.h on threads, signals and errors hold here too.
 *
 * A gelf_get function copies a record to `result` and returns `result`, or NULL. A gelf_update
 * function stores a record, marks its place dirty and returns 1; or it changes nothing and
 * returns 0. An Elf_Data must be one that the library returned. */
#ifndef UNSPOOL_COMPAT_GELF_H
#define UNSPOOL_COMPAT_GELF_H

#include "libelf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef Elf64_Addr GElf_Addr;
typedef Elf64_Half GElf_Half;
typedef Elf64_Off GElf_Off;
typedef Elf64_Section GElf_Section;
typedef Elf64_Sword GElf_Sword;
typedef Elf64_Sxword GElf_Sxword;
typedef Elf64_Versym GElf_Versym;
typedef Elf64_Word GElf_Word;
typedef Elf64_Xword GElf_Xword;
typedef Elf64_Xword GElf_Relr;

typedef Elf64_auxv_t GElf_auxv_t;
typedef Elf64_Chdr GElf_Chdr;
typedef Elf64_Dyn GElf_Dyn;
typedef Elf64_Ehdr GElf_Ehdr;
typedef Elf64_Lib GElf_Lib;
typedef Elf64_Move GElf_Move;
typedef Elf64_Nhdr GElf_Nhdr;
typedef Elf64_Phdr GElf_Phdr;
typedef Elf64_Rel GElf_Rel;
typedef Elf64_Rela GElf_Rela;
typedef Elf64_Shdr GElf_Shdr;
typedef Elf64_Sym GElf_Sym;
typedef Elf64_Syminfo GElf_Syminfo;
typedef Elf64_Verdaux GElf_Verdaux;
typedef Elf64_Verdef GElf_Verdef;
typedef Elf64_Vernaux GElf_Vernaux;
typedef Elf64_Verneed GElf_Verneed;

#define GELF_M_INFO(symbol, size) ELF64_M_INFO(symbol, size)
#define GELF_M_SIZE(info) ELF64_M_SIZE(info)
#define GELF_M_SYM(info) ELF64_M_SYM(info)
#define GELF_R_INFO(symbol, type) ELF64_R_INFO(symbol, type)
#define GELF_R_SYM(info) ELF64_R_SYM(info)
#define GELF_R_TYPE(info) ELF64_R_TYPE(info)
#define GELF_ST_BIND(info) ELF64_ST_BIND(info)
#define GELF_ST_INFO(binding, type) ELF64_ST_INFO(binding, type)
#define GELF_ST_TYPE(info) ELF64_ST_TYPE(info)
#define GELF_ST_VISIBILITY(other) ELF64_ST_VISIBILITY(other)

/* ---- The elf32_ or elf64_ function of the same name, whichever suits the file ---- */

int gelf_getclass(Elf* elf);
void* gelf_newehdr(Elf* elf, int elf_class);
void* gelf_newphdr(Elf* elf, size_t count);
Elf_Scn* gelf_offscn(Elf* elf, GElf_Off offset);
long gelf_checksum(Elf* elf);
size_t gelf_fsize(Elf* elf, Elf_Type type, size_t count, unsigned int version);
Elf_Data* gelf_xlatetom(Elf* elf, Elf_Data* to, const Elf_Data* from, unsigned int encoding);
Elf_Data* gelf_xlatetof(Elf* elf, Elf_Data* to, const Elf_Data* from, unsigned int encoding);

/* ---- Headers ---- */

GElf_Ehdr* gelf_getehdr(Elf* elf, GElf_Ehdr* result);
int gelf_update_ehdr(Elf* elf, GElf_Ehdr* record);
GElf_Phdr* gelf_getphdr(Elf* elf, int index, GElf_Phdr* result);
int gelf_update_phdr(Elf* elf, int index, GElf_Phdr* record);
GElf_Shdr* gelf_getshdr(Elf_Scn* section, GElf_Shdr* result);
int gelf_update_shdr(Elf_Scn* section, GElf_Shdr* record);
GElf_Chdr* gelf_getchdr(Elf_Scn* section, GElf_Chdr* result);

/* ---- Records by index ----
 * ELF_E_ARGUMENT  a NULL pointer, data of another kind, or an index that is not of a whole record
 * ELF_E_VERSION   d_version is not EV_CURRENT
 * ELF_E_MODE      an update of a read-only mapping
 * ELF_E_RANGE     an update with a value that does not fit ELF32 */

GElf_Syminfo* gelf_getsyminfo(Elf_Data* data, int index, GElf_Syminfo* result);
int gelf_update_syminfo(Elf_Data* data, int index, GElf_Syminfo* record);
GElf_Sym* gelf_getsym(Elf_Data* data, int index, GElf_Sym* result);
int gelf_update_sym(Elf_Data* data, int index, GElf_Sym* record);
GElf_Versym* gelf_getversym(Elf_Data* data, int index, GElf_Versym* result);
int gelf_update_versym(Elf_Data* data, int index, GElf_Versym* record);
GElf_Rel* gelf_getrel(Elf_Data* data, int index, GElf_Rel* result);
int gelf_update_rel(Elf_Data* data, int index, GElf_Rel* record);
GElf_Rela* gelf_getrela(Elf_Data* data, int index, GElf_Rela* result);
int gelf_update_rela(Elf_Data* data, int index, GElf_Rela* record);
GElf_Dyn* gelf_getdyn(Elf_Data* data, int index, GElf_Dyn* result);
int gelf_update_dyn(Elf_Data* data, int index, GElf_Dyn* record);
GElf_Move* gelf_getmove(Elf_Data* data, int index, GElf_Move* result);
int gelf_update_move(Elf_Data* data, int index, GElf_Move* record);
GElf_Lib* gelf_getlib(Elf_Data* data, int index, GElf_Lib* result);
int gelf_update_lib(Elf_Data* data, int index, GElf_Lib* record);
GElf_auxv_t* gelf_getauxv(Elf_Data* data, int index, GElf_auxv_t* result);
int gelf_update_auxv(Elf_Data* data, int index, GElf_auxv_t* record);
/* A symbol with its entry in an SHT_SYMTAB_SHNDX section. Without `indexes` the entry is 0. */
GElf_Sym* gelf_getsymshndx(Elf_Data* symbols, Elf_Data* indexes, int index, GElf_Sym* result,
                           Elf32_Word* section_index);
int gelf_update_symshndx(Elf_Data* symbols, Elf_Data* indexes, int index, GElf_Sym* record,
                         Elf32_Word section_index);

/* ---- Records by byte offset, with the same errors ---- */

GElf_Verdef* gelf_getverdef(Elf_Data* data, int offset, GElf_Verdef* result);
int gelf_update_verdef(Elf_Data* data, int offset, GElf_Verdef* record);
GElf_Verdaux* gelf_getverdaux(Elf_Data* data, int offset, GElf_Verdaux* result);
int gelf_update_verdaux(Elf_Data* data, int offset, GElf_Verdaux* record);
GElf_Verneed* gelf_getverneed(Elf_Data* data, int offset, GElf_Verneed* result);
int gelf_update_verneed(Elf_Data* data, int offset, GElf_Verneed* record);
GElf_Vernaux* gelf_getvernaux(Elf_Data* data, int offset, GElf_Vernaux* result);
int gelf_update_vernaux(Elf_Data* data, int offset, GElf_Vernaux* record);
/* Returns the offset of the next note; 0 at the end and on failure. */
size_t gelf_getnote(Elf_Data* data, size_t offset, GElf_Nhdr* result, size_t* name_offset,
                    size_t* contents_offset);

#ifdef __cplusplus
}
#endif

#endif
