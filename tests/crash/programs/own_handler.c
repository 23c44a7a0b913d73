/* Has a SIGSEGV and SIGABRT handler of its own, which acts as argv[1] says. With LINKED, argv[2]
 * says whether ours is installed "before" or "after" it. */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef LINKED
#include <unspool/crash.h>
#endif

static const char* behaviour;
static struct sigaction former;
static sigjmp_buf recovery;
static char* guarded_page;
static int* volatile null_pointer;

static int is(const char* name) { return strcmp(behaviour, name) == 0; }

static void handle(int number, siginfo_t* info, void* context) {
  if (info->si_addr == guarded_page) {
    if (is("jump")) siglongjmp(recovery, 1);
    mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
    return;
  }
  if (write(STDOUT_FILENO, "handled\n", 8) < 0) _exit(1);
  if (is("exit") || is("overflow")) _exit(42);
  if (is("abort")) signal(SIGABRT, SIG_DFL), abort();
  if (is("once") || is("return_from_abort")) return;
#ifdef LINKED
  if (is("report")) unspool_report_crash(info, context), _exit(43);
#endif
  if (is("chain") && (former.sa_flags & SA_SIGINFO) != 0) {
    former.sa_sigaction(number, info, context);
    return;
  }
  if (is("chain_number") && former.sa_handler != SIG_DFL) {
    former.sa_sigaction(number, NULL, NULL);
    return;
  }
  signal(number, SIG_DFL);
  if (is("raise")) raise(number);
}

__attribute__((noinline)) static void touch_guarded_page(void) {
  mprotect(guarded_page, 4096, PROT_NONE);
  if (sigsetjmp(recovery, 1) == 0) *(volatile char*)guarded_page = 1;
}

__attribute__((noinline)) static void fault(void) { *null_pointer = 1; }

__attribute__((noinline)) static int descend(int depth) {
  volatile int kept = depth;
  return null_pointer == NULL ? descend(depth + 1) + kept : 0;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  behaviour = argv[1];
  guarded_page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
  if (is("overflow")) action.sa_flags |= SA_ONSTACK;
  if (is("once")) action.sa_flags |= SA_RESETHAND;
#ifdef LINKED
  if (argc > 2 && strcmp(argv[2], "before") == 0) unspool_install_crash_handler(NULL);
#endif
  sigaction(is("return_from_abort") ? SIGABRT : SIGSEGV, &action, &former);
#ifdef LINKED
  if (argc > 2 && strcmp(argv[2], "after") == 0) unspool_install_crash_handler(NULL);
#else
  struct sigaction seen;
  sigaction(is("return_from_abort") ? SIGABRT : SIGSEGV, NULL, &seen);
  if (former.sa_handler != SIG_DFL || seen.sa_sigaction != handle) return 2;
#endif
  if (is("vfork") && vfork() == 0) signal(SIGSEGV, SIG_DFL), _exit(0);
  if (is("repair") || is("jump") || is("vfork")) {
    for (int round = 0; round < 100; ++round) touch_guarded_page();
    if (is("jump")) _exit(0);
  }
  if (is("return_from_abort")) abort();
  if (is("overflow")) return descend(1);
  fault();
  return 0;
}
