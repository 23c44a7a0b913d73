// Faults in the way that its first argument names, and writes what its second does: the kernel's
// "old" or "new" line, or the frames of "systemd" or of Boost's "offsets". The numbers are real.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

struct Mapping {
  unsigned long start;
  unsigned long end;
  unsigned long offset;
  char path[4096];
};

static const char* form;
static volatile int zero;
static volatile int* volatile target;

static struct Mapping mapping_at(unsigned long address) {
  struct Mapping found = {0};
  char line[sizeof found.path];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (maps != NULL && fgets(line, sizeof line, maps) != NULL && found.end <= address) {
    char* rest = NULL;
    found.start = strtoul(line, &rest, 16);
    found.end = strtoul(rest + 1, &rest, 16);
    found.offset = strtoul(rest + strlen(" r-xp"), &rest, 16);
    rest += strcspn(rest, "/");
    snprintf(found.path, sizeof found.path, "%.*s", (int)strcspn(rest, "\n"), rest);
  }
  if (maps != NULL) fclose(maps);
  return found;
}

#ifdef __x86_64__
static void write_kernel_line(const siginfo_t* info, const greg_t* registers) {
  const char* traps[] = {[0] = "trap divide error",
                         [3] = "trap int3",
                         [6] = "trap invalid opcode",
                         [13] = "general protection fault"};
  const int page_fault = 14;
  const unsigned long ip = registers[REG_RIP];
  if (registers[REG_TRAPNO] == page_fault) {
    printf("shop[12]: segfault at %lx ip %016lx sp %016llx error %llx",
           (unsigned long)info->si_addr, ip, registers[REG_RSP], registers[REG_ERR]);
  } else {
    printf("traps: shop[12] %s ip:%lx sp:%llx error:%llx", traps[registers[REG_TRAPNO]], ip,
           registers[REG_RSP], registers[REG_ERR]);
  }
  const struct Mapping mapping = mapping_at(ip);
  printf(" in %s[", basename(mapping.path));
  if (strcmp(form, "new") == 0) printf("%lx,", ip - mapping.start + mapping.offset);
  printf("%lx+%lx]\n", mapping.start, mapping.end - mapping.start);
}
#endif

static void write_frame(int number, void* frame) {
  const unsigned long address = (unsigned long)frame;
  const struct Mapping mapping = mapping_at(address);
  Dl_info module = {0};
  dladdr(frame, &module);
  if (strcmp(form, "systemd") == 0) {
    printf("#%-2d 0x%016lx n/a (%s + 0x%lx)\n", number, address, basename(mapping.path),
           address - (unsigned long)module.dli_fbase);
  } else {
    printf("%2d# 0x%016lX in %s\n", number, address - mapping.start + mapping.offset, mapping.path);
  }
}

static void on_fault(int number, siginfo_t* info, void* context) {
  if (strcmp(form, "old") == 0 || strcmp(form, "new") == 0) {
#ifdef __x86_64__
    write_kernel_line(info, ((ucontext_t*)context)->uc_mcontext.gregs);
#endif
  } else {
    void* frames[16];
    const int count = backtrace(frames, 16);
    // A core has neither the handler nor its trampoline.
    const int first = strcmp(form, "systemd") == 0 ? 2 : 0;
    for (int index = first; index < count; ++index) write_frame(index - first, frames[index]);
  }
  fflush(stdout);
  _exit(number == info->si_signo && context != NULL ? 0 : 1);
}

#ifdef PADDING
__attribute__((used)) static void pad(void) { __asm__(".fill 8192, 1, 0x90"); }
#endif

__attribute__((noinline)) static void fault(const char* kind) {
  static unsigned char data[16] = {1};
  if (strcmp(kind, "fetch") == 0) ((void (*)(void))data)();
  if (strcmp(kind, "library") == 0) zero = (int)strlen((const char*)target);
  if (strcmp(kind, "divide") == 0) zero = getpid() / zero;
  if (strcmp(kind, "opcode") == 0) __builtin_trap();
#ifdef __x86_64__
  if (strcmp(kind, "breakpoint") == 0) {
    __asm__ volatile("int3");
    zero = 2;
  }
#endif
  if (strcmp(kind, "protection") == 0) target = (int*)0x8000000000000000;
  *target = 1;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  form = arguments[2];
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  const int signals[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
  for (int index = 0; index < 4; ++index) sigaction(signals[index], &action, NULL);
  fault(arguments[1]);
  return 1;
}
