/* Defines names that the archives also use inside, then names itself from compressed sections. */
#include <stdlib.h>
#include <unistd.h>
#include <unspool/unspool.h>

void libdeflate_zlib_decompress(void) { abort(); }
void inflate(void) { abort(); }
void ZSTD_decompressDCtx(void) { abort(); }
void lzma_crc32(void) { abort(); }
void cplus_demangle_v3_callback(void) { abort(); }

int main(void) {
  uintptr_t addresses[1];
  return unspool_print(STDOUT_FILENO, addresses, unspool_capture(addresses, 1, 0, NULL), NULL);
}
