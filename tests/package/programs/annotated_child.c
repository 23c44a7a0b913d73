/* A forked child crashes with the annotation that its thread had in the parent. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unspool/unspool.h>

int main(void) {
  unspool_annotate(UNSPOOL_SCOPE_THREAD, "request", "inherited");
  if (fork() == 0 && unspool_install_crash_handler(NULL) == 0) abort();
  return wait(NULL) < 0;
}
