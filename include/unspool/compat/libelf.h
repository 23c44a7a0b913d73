/* Reads and writes ELF files and reads ar archives. Link with -lunspool-elf.
 *
 * Layouts and values are those of libelf.so.1 from elfutils. Nothing here is signal-safe.
 * Threads may work on different descriptors at once; one descriptor, or an archive together with
 * its members, is for one thread at a time. Whatever a function returns belongs to the descriptor
 * and lasts until elf_end. A failure gives NULL, 0 or -1, and sets the calling thread's error. */
#ifndef UNSPOOL_COMPAT_LIBELF_H
#define UNSPOOL_COMPAT_LIBELF_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Elf Elf;
typedef struct Elf_Scn Elf_Scn;

/* What elf_errno returns. The names and values are those of the BSD libelf. */
enum Elf_Error {
  ELF_E_NONE = 0,
  ELF_E_ARCHIVE = 1,
  ELF_E_ARGUMENT = 2,
  ELF_E_CLASS = 3,
  ELF_E_DATA = 4,
  ELF_E_HEADER = 5,
  ELF_E_IO = 6,
  ELF_E_LAYOUT = 7,
  ELF_E_MODE = 8,
  ELF_E_RANGE = 9,
  ELF_E_RESOURCE = 10,
  ELF_E_SECTION = 11,
  ELF_E_SEQUENCE = 12,
  ELF_E_UNIMPL = 13,
  ELF_E_VERSION = 14,
  ELF_E_NUM
};

typedef enum { ELF_K_NONE = 0, ELF_K_AR = 1, ELF_K_COFF = 2, ELF_K_ELF = 3, ELF_K_NUM } Elf_Kind;

typedef enum {
  ELF_C_NULL = 0,
  ELF_C_READ = 1, /* Reads parts on demand; they can be changed in memory. */
  ELF_C_RDWR = 2,
  ELF_C_WRITE = 3, /* Starts a new file. */
  ELF_C_CLR = 4,
  ELF_C_SET = 5,
  ELF_C_FDDONE = 6,
  ELF_C_FDREAD = 7,
  ELF_C_READ_MMAP = 8,          /* Maps the file; its data cannot be changed. */
  ELF_C_RDWR_MMAP = 9,          /* As ELF_C_RDWR, but changes need no ELF_F_DIRTY. */
  ELF_C_WRITE_MMAP = 10,        /* The same as ELF_C_WRITE. */
  ELF_C_READ_MMAP_PRIVATE = 11, /* Maps the file; its data can be changed in memory. */
  ELF_C_EMPTY = 12,
  ELF_C_NUM
} Elf_Cmd;

/* The kind of record in a piece of data, which decides how its byte order is converted. */
typedef enum {
  ELF_T_BYTE = 0,
  ELF_T_ADDR = 1,
  ELF_T_DYN = 2,
  ELF_T_EHDR = 3,
  ELF_T_HALF = 4,
  ELF_T_OFF = 5,
  ELF_T_PHDR = 6,
  ELF_T_RELA = 7,
  ELF_T_REL = 8,
  ELF_T_SHDR = 9,
  ELF_T_SWORD = 10,
  ELF_T_SYM = 11,
  ELF_T_WORD = 12,
  ELF_T_XWORD = 13,
  ELF_T_SXWORD = 14,
  ELF_T_VDEF = 15,
  ELF_T_VDAUX = 16,
  ELF_T_VNEED = 17,
  ELF_T_VNAUX = 18,
  ELF_T_NHDR = 19,
  ELF_T_SYMINFO = 20,
  ELF_T_MOVE = 21,
  ELF_T_LIB = 22,
  ELF_T_GNUHASH = 23,
  ELF_T_AUXV = 24,
  ELF_T_CHDR = 25,
  ELF_T_NHDR8 = 26, /* Notes that are padded to 8 bytes. */
  ELF_T_RELR = 27,
  ELF_T_NUM
} Elf_Type;

#define ELF_F_DIRTY 0x1      /* elf_update must write this part. */
#define ELF_F_LAYOUT 0x4     /* The caller sets all offsets, sizes and alignments. */
#define ELF_F_PERMISSIVE 0x8 /* elf_update accepts overlaps and partial entries. */
#define ELF_CHF_FORCE 0x1    /* Compress even if the section grows. */

/* A piece of a section. A buffer that the caller puts here stays the caller's. */
typedef struct {
  void* d_buf;
  Elf_Type d_type;
  unsigned int d_version; /* EV_CURRENT */
  size_t d_size;
  int64_t d_off; /* From the start of the section. */
  size_t d_align;
} Elf_Data;

typedef struct {
  char* ar_name;
  time_t ar_date;
  uid_t ar_uid;
  gid_t ar_gid;
  mode_t ar_mode;
  int64_t ar_size;
  char* ar_rawname; /* The 16 characters of the header's own field. */
} Elf_Arhdr;

typedef struct {
  char* as_name;
  size_t as_off;         /* For elf_rand. */
  unsigned long as_hash; /* elf_hash of the name. */
} Elf_Arsym;

/* ---- The library ---- */

/* Must be called with EV_CURRENT before elf_begin. Returns EV_NONE for an unknown version. */
unsigned int elf_version(unsigned int version);
/* Returns this thread's last error and clears it. */
int elf_errno(void);
/* Describes `error`. 0 and -1 mean the pending error; with none, 0 gives NULL. */
const char* elf_errmsg(int error);
/* Sets the byte with which elf_update pads, for the whole process. */
void elf_fill(int fill);
unsigned long elf_hash(const char* name);
unsigned long elf_gnu_hash(const char* name);

/* ---- Descriptors ---- */

/* Opens a file; or, given an archive, its current member; or adds a use to `reference`. */
Elf* elf_begin(int descriptor, Elf_Cmd command, Elf* reference);
/* Borrows `image` until elf_end. */
Elf* elf_memory(char* image, size_t size);
/* With ELF_C_EMPTY, starts a new file that will replace the contents of `elf`'s. */
Elf* elf_clone(Elf* elf, Elf_Cmd command);
/* Returns how many uses are left. */
int elf_end(Elf* elf);
/* ELF_C_FDDONE gives up the file descriptor; ELF_C_FDREAD reads the whole file first. */
int elf_cntl(Elf* elf, Elf_Cmd command);
Elf_Kind elf_kind(Elf* elf);
int64_t elf_getbase(Elf* elf);
char* elf_getident(Elf* elf, size_t* size);
char* elf_rawfile(Elf* elf, size_t* size);
/* Lays the file out and, with ELF_C_WRITE, saves it. Returns its size, or -1. */
int64_t elf_update(Elf* elf, Elf_Cmd command);

/* ---- Archives ---- */

/* Moves the archive past `member`. Returns the command for elf_begin: ELF_C_NULL at the end. */
Elf_Cmd elf_next(Elf* member);
/* Moves the archive to the member whose header is at `offset`. Returns `offset`, or 0. */
size_t elf_rand(Elf* archive, size_t offset);
Elf_Arhdr* elf_getarhdr(Elf* member);
int64_t elf_getaroff(Elf* member);
/* The symbol index. `count` includes a last entry whose name is NULL. */
Elf_Arsym* elf_getarsym(Elf* archive, size_t* count);

/* ---- The ELF header and the program headers ---- */

Elf32_Ehdr* elf32_getehdr(Elf* elf);
Elf64_Ehdr* elf64_getehdr(Elf* elf);
Elf32_Ehdr* elf32_newehdr(Elf* elf);
Elf64_Ehdr* elf64_newehdr(Elf* elf);
Elf32_Phdr* elf32_getphdr(Elf* elf);
Elf64_Phdr* elf64_getphdr(Elf* elf);
/* Replaces the table with `count` zeroed entries. A count of 0 removes it and gives NULL. */
Elf32_Phdr* elf32_newphdr(Elf* elf, size_t count);
Elf64_Phdr* elf64_newphdr(Elf* elf, size_t count);
/* These also find values that are too large for the ELF header. They return 0, or -1. */
int elf_getphdrnum(Elf* elf, size_t* count);
int elf_getshdrnum(Elf* elf, size_t* count);
int elf_getshdrstrndx(Elf* elf, size_t* index);
/* Older names of the last two. */
int elf_getshnum(Elf* elf, size_t* count);
int elf_getshstrndx(Elf* elf, size_t* index);

/* ---- Sections ---- */

Elf_Scn* elf_getscn(Elf* elf, size_t index);
/* With NULL, gives section 1. */
Elf_Scn* elf_nextscn(Elf* elf, Elf_Scn* section);
Elf_Scn* elf_newscn(Elf* elf);
Elf_Scn* elf32_offscn(Elf* elf, Elf32_Off offset);
Elf_Scn* elf64_offscn(Elf* elf, Elf64_Off offset);
size_t elf_ndxscn(Elf_Scn* section);
/* The index of a symbol table's SHT_SYMTAB_SHNDX section; 0 if it has none. */
int elf_scnshndx(Elf_Scn* section);
Elf32_Shdr* elf32_getshdr(Elf_Scn* section);
Elf64_Shdr* elf64_getshdr(Elf_Scn* section);

/* ---- Data ---- */

/* The piece after `previous`, or the first, in the host's byte order. */
Elf_Data* elf_getdata(Elf_Scn* section, Elf_Data* previous);
/* The section as the file has it, in one piece. */
Elf_Data* elf_rawdata(Elf_Scn* section, Elf_Data* previous);
/* Appends an empty piece, with a d_align of 1. */
Elf_Data* elf_newdata(Elf_Scn* section);
/* Any range of the file, in the host's byte order. */
Elf_Data* elf_getdata_rawchunk(Elf* elf, int64_t offset, size_t size, Elf_Type type);
char* elf_strptr(Elf* elf, size_t section_index, size_t offset);
/* The CRC-32 of the sections that stripping keeps, or -1. */
long elf32_checksum(Elf* elf);
long elf64_checksum(Elf* elf);

/* ---- Compression ---- */

Elf32_Chdr* elf32_getchdr(Elf_Scn* section);
Elf64_Chdr* elf64_getchdr(Elf_Scn* section);
/* `type` is ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD, or 0 to decompress. Returns 1, 0 if the section
 * would not shrink, or -1. After 1, get the section's header and data again. */
int elf_compress(Elf_Scn* section, int type, unsigned int flags);
/* The same for the format of .zdebug sections. Renaming the section is up to the caller. */
int elf_compress_gnu(Elf_Scn* section, int compress, unsigned int flags);

/* ---- Flags: `command` is ELF_C_SET or ELF_C_CLR, and the result is the new flags ---- */

unsigned int elf_flagelf(Elf* elf, Elf_Cmd command, unsigned int flags);
unsigned int elf_flagehdr(Elf* elf, Elf_Cmd command, unsigned int flags);
unsigned int elf_flagphdr(Elf* elf, Elf_Cmd command, unsigned int flags);
unsigned int elf_flagscn(Elf_Scn* section, Elf_Cmd command, unsigned int flags);
unsigned int elf_flagshdr(Elf_Scn* section, Elf_Cmd command, unsigned int flags);
/* A section and its pieces share their flags. */
unsigned int elf_flagdata(Elf_Data* data, Elf_Cmd command, unsigned int flags);

/* ---- Conversion between the host's byte order and `encoding`, an ELFDATA2 value ---- */

size_t elf32_fsize(Elf_Type type, size_t count, unsigned int version);
size_t elf64_fsize(Elf_Type type, size_t count, unsigned int version);
Elf_Data* elf32_xlatetom(Elf_Data* to, const Elf_Data* from, unsigned int encoding);
Elf_Data* elf64_xlatetom(Elf_Data* to, const Elf_Data* from, unsigned int encoding);
Elf_Data* elf32_xlatetof(Elf_Data* to, const Elf_Data* from, unsigned int encoding);
Elf_Data* elf64_xlatetof(Elf_Data* to, const Elf_Data* from, unsigned int encoding);

#ifdef __cplusplus
}
#endif

#endif
