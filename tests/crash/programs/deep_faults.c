/* Resolves faults that come inside the handler for another, four deep, as lazy paging may. */
#include "subject.h"

static char* pages;
static size_t page_size;

static void resolve(int number, siginfo_t* info, void* context) {
  char* page = info->si_addr;
  CHECK(number == SIGSEGV && context != NULL);
  if (page < pages + 3 * page_size) *(volatile char*)(page + page_size) = 1;
  CHECK(mprotect(page, 1, PROT_WRITE) == 0);
}

int main(void) {
  page_size = getpagesize();
  pages = map(4 * page_size, PROT_NONE);
  set_alternate_stack(128 * kib);
  const int flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = resolve, .sa_flags = flags}, 0) ==
        0);
  *(volatile char*)pages = 1;
  say("done\n");
  return 0;
}
