/* Looks up symbols of an ELF file by name. Link with -lunspool-elf. */
#ifndef UNSPOOL_COMPAT_NLIST_H
#define UNSPOOL_COMPAT_NLIST_H

#ifdef __cplusplus
extern "C" {
#endif

struct nlist {
  char* n_name;
  long n_value;          /* st_value */
  short n_scnum;         /* st_shndx */
  unsigned short n_type; /* An STT_ value. */
  char n_sclass;         /* Always 0. */
  char n_numaux;         /* Always 0. */
};

/* In C++ the function hides the struct's constructor, which -Wshadow reports. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/* Fills in `entries`, up to the first whose name is NULL or empty, from the file's symbol table or
 * else its dynamic one. Names that are not found get zeros. Returns 0, or -1.
 * Thread-safe, not signal-safe. */
int nlist(const char* path, struct nlist* entries);
#pragma GCC diagnostic pop

#ifdef __cplusplus
}
#endif

#endif
