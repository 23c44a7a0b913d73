/* Warm walks through the C library's own code make no system call. */
#include "../../unwind/programs/route.h"

static struct route route = {.at_end = check_walks, .has_long_links = 1, .has_foreign_start = 1};
static next_function after_qsort;

static int compare(const void* one, const void* other) {
  after_qsort(&route);
  return *(const char*)one - *(const char*)other;
}

static void qsort_link(void* argument, next_function next) {
  (void)argument;
  char letters[] = "unsorted";
  after_qsort = next;
  qsort(letters, strlen(letters), 1, compare);
  CHECK(strcmp(letters, "denorstu") == 0);
}

int main(void) {
  add_links(&route, plain_link, 10);
  add_links(&route, qsort_link, 1);
  add_links(&route, plain_link, 10);
  run_cold_then_warm(&route, follow, &route);
}
