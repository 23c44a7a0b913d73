/* Waits in epoll_wait, which `unspool pid` does not stop if it can walk the thread without.
   "pushed": below assembly that has pushed a function's address. "in-gap": below generated code
   in a gap between the program's segments. "in-turn": in each of two plugins in turn. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

#ifdef NAME
KEEP static void NAME(int events) {
  struct epoll_event event;
  epoll_wait(events, &event, 1, 30);
  NO_TAIL_CALL();
}

void enter(int events) {
  NAME(events);
  NO_TAIL_CALL();
}
#else
void call_above_word(uintptr_t word, void (*function)(void));

static int events;

__attribute__((optimize("omit-frame-pointer"))) KEEP static void wait_here(void) {
  struct epoll_event event;
  puts("ready");
  fflush(stdout);
  for (;;) epoll_wait(events, &event, 1, -1);
}

KEEP static void push_a_word(void) {
  call_above_word((uintptr_t)qsort, wait_here);
  NO_TAIL_CALL();
}

#ifdef __x86_64__
KEEP static void run_in_gap(void) {
  /* push %rbp; mov %rsp, %rbp; call *%rdi */
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7};
  char* page = mmap((void*)0x500000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* start = memcpy(page + 64, code, sizeof code);
  char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%p 10 generated\n", (void*)start);
  fclose(map);
  ((void (*)(void (*)(void)))start)(wait_here);
  NO_TAIL_CALL();
}
#endif

static inline __attribute__((always_inline)) void visit(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  ((void (*)(int))dlsym(plugin, "enter"))(events);
  dlclose(plugin);
}

KEEP static void to_apple(const char* path) { visit(path); }
KEEP static void to_lemon(const char* path) { visit(path); }

int main(int argc, char** argv) {
  events = epoll_create1(0);
  if (strcmp(argv[1], "pushed") == 0) push_a_word();
#ifdef __x86_64__
  if (strcmp(argv[1], "in-gap") == 0) run_in_gap();
#endif
  puts("ready");
  fflush(stdout);
  if (argc != 4) return 1;
  for (;;) to_apple(argv[2]), to_lemon(argv[3]);
}
#endif
