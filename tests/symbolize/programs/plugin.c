/* Built under several NAMEs of one length, so that the libraries have the same layout. */
static __attribute__((noinline)) int NAME(int value) { return value + 1; } /* at:plugin */

void* entry(void) { return (void*)NAME; }
