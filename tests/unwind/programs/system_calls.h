/* Watches the libraries' system calls, all of which go through libc's `syscall`. */
#pragma once

/* How many have been made, by all threads. */
long count_system_calls(void);

/* While this is set, every mmap fails. */
void refuse_mappings(int is_refused);
