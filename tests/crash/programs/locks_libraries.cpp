// Locks all its memory under the usual limit, most of which the C++ library takes.
#include "subject.h"

#include <iostream>

int main() {
  const rlimit limit = {8 * mib, 8 * mib};
  CHECK(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
  // The limit does not bind root.
  if (geteuid() == 0) CHECK(setuid(65534) == 0);
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  std::cout << "locked\n";
}
