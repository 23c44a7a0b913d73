/* fault_code CODE: sends itself the SIGSEGV that hardware which few machines have would raise. */
#include "subject.h"

#include <sys/syscall.h>

FRAME void send_fault(int code) {
  siginfo_t info = {.si_signo = SIGSEGV, .si_code = code};
  syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSEGV, &info);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  install_if_linked();
  send_fault(atoi(argv[1]));
  return 0;
}
