/* large_frames KIB: overflows a thread's stack with frames that step over its guard page. */
#include "subject.h"

FRAME void* overflow(void* frame_size) {
  prepare_thread_if_linked();
  descend((size_t)frame_size);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  join(start_thread_with(256 * kib, overflow, (void*)(atol(argv[1]) * kib)));
  return 0;
}
