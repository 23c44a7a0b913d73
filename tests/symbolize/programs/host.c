/* Names addresses of its own under the circumstances that its first argument selects. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unspool/symbolizer.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char* condition) {
  fprintf(stderr, "failed: %s\n", condition);
  _exit(1);
}

extern void* __libc_malloc(size_t);
extern void* __libc_calloc(size_t, size_t);
extern void* __libc_realloc(void*, size_t);
static volatile sig_atomic_t heap_is_off_limits;

void* malloc(size_t size) { return heap_is_off_limits ? abort(), NULL : __libc_malloc(size); }
void* calloc(size_t count, size_t size) {
  return heap_is_off_limits ? abort(), NULL : __libc_calloc(count, size);
}
void* realloc(void* old, size_t size) {
  return heap_is_off_limits ? abort(), NULL : __libc_realloc(old, size);
}

struct answer {
  char function[256];
  char file[256];
  char problem[256];
  unsigned line;
};

static int keep(const unspool_frame* frame, void* context) {
  struct answer* answer = context;
  const char* slash = strrchr(frame->file, '/');
  strncpy(answer->function, frame->function, sizeof answer->function - 1);
  strncpy(answer->file, slash ? slash + 1 : frame->file, sizeof answer->file - 1);
  strncpy(answer->problem, frame->problem, sizeof answer->problem - 1);
  answer->line = frame->line;
  return 0;
}

static void ask(const void* address, struct answer* answer) {
  memset(answer, 0, sizeof *answer);
  unspool_symbolize((uintptr_t)address, UNSPOOL_EXACT_ADDRESS, keep, answer);
}

static void print(const struct answer* answer) {
  printf("%s %s:%u [%s]\n", answer->function, answer->file, answer->line, answer->problem);
  fflush(stdout);
}

static void show(const void* address) {
  struct answer answer;
  ask(address, &answer);
  print(&answer);
}

static __attribute__((noinline)) int own(int value) { return value + 2; } /* at:own */

static void* entry_of(void* plugin) {
  REQUIRE(plugin != NULL);
  return ((void* (*)(void))dlsym(plugin, "entry"))();
}

static void load_late(char** arguments) {
  show(own);
  void* plugin = dlopen(arguments[0], RTLD_NOW);
  REQUIRE(chdir("/") == 0);
  show(entry_of(plugin));
}

static void swap_plugins(char** arguments) {
  void* first_address = NULL;
  for (; *arguments != NULL; ++arguments) {
    unlink("plugin.so");
    REQUIRE(link(*arguments, "plugin.so") == 0);
    void* plugin = dlopen("./plugin.so", RTLD_NOW);
    if (first_address == NULL) first_address = entry_of(plugin);
    REQUIRE(entry_of(plugin) == first_address);
    show(first_address);
    dlclose(plugin);
  }
}

static void replace_self(char** arguments) {
  REQUIRE((arguments[1] ? rename(arguments[1], arguments[0]) : unlink(arguments[0])) == 0);
  show(own);
}

static void truncate_debug_file(char** arguments) {
  show(own);
  REQUIRE(truncate(arguments[0], 100) == 0);
  show(own);
  show(print);
}

static struct answer from_handler[2];

static void handle(int signal) {
  errno = signal;
  ask(own, &from_handler[0]);
  ask(qsort, &from_handler[1]);
  REQUIRE(errno == signal);
}

static void in_handler(char** arguments) {
  (void)arguments;
  const size_t page = getauxval(AT_PAGESZ);
  const size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 4096;
  char* guard = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(guard, page, PROT_NONE) == 0);
  REQUIRE(sigaltstack(&(stack_t){.ss_sp = guard + page, .ss_size = size}, NULL) == 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
  const int free_descriptor = dup(0);
  close(free_descriptor);
  heap_is_off_limits = 1;
  raise(SIGUSR1);
  heap_is_off_limits = 0;
  REQUIRE(dup(0) == free_descriptor);
  print(&from_handler[0]);
  print(&from_handler[1]);
}

static rlim_t mapped_bytes(void) {
  char text[64] = "";
  const int file = open("/proc/self/statm", O_RDONLY);
  REQUIRE(read(file, text, sizeof text - 1) > 0);
  close(file);
  return strtoul(text, NULL, 10) * getauxval(AT_PAGESZ);
}

static void release(char** arguments) {
  (void)arguments;
  show(qsort);
  const rlim_t in_use = mapped_bytes();
  REQUIRE(unspool_symbolize_release() == 0);
  const rlim_t released = mapped_bytes();
  REQUIRE(released + (4 << 20) < in_use);
  show(qsort);
  REQUIRE(unspool_symbolize_release() == 0);
  REQUIRE(mapped_bytes() == released);
}

/* Whatever was missing for lack of a resource must be found once there is enough. */
static int ask_within(int resource, rlim_t allowed) {
  struct rlimit usual;
  getrlimit(resource, &usual);
  struct answer starved, later;
  REQUIRE(setrlimit(resource, &(struct rlimit){allowed, usual.rlim_max}) == 0);
  ask(own, &starved);
  setrlimit(resource, &usual);
  ask(own, &later);
  REQUIRE(starved.line != 0 || starved.problem[0] != '\0');
  REQUIRE(later.line != 0 && strcmp(later.function, "own") == 0);
  unspool_symbolize_release();
  return starved.line != 0;
}

static void starve(char** arguments) {
  (void)arguments;
  REQUIRE(!ask_within(RLIMIT_NOFILE, 0));
  rlim_t extra = 0;
  while (!ask_within(RLIMIT_AS, mapped_bytes() + extra)) extra += 4096;
  REQUIRE(extra != 0);
  show(own);
}

static void just_in_time(char** arguments) {
  (void)arguments;
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  char* code = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  show(code);
  FILE* map = fopen(path, "w");
  REQUIRE(map != NULL);
  setbuf(map, NULL);
  fprintf(map, "%lx 40 JS:~render app.js:3\n", (unsigned long)code);
  show(code + 0x3f);
  show(code + 0x40);
  fprintf(map, "0x%lx 0x40 JS:*render app.js:3\n", (unsigned long)code);
  show(code);
  unlink(path);
}

int main(int count, char** arguments) {
  static const struct {
    const char* name;
    void (*run)(char**);
  } scenarios[] = {
      {"load-late", load_late},   {"swap-plugins", swap_plugins},
      {"replace", replace_self},  {"truncate", truncate_debug_file},
      {"in-handler", in_handler}, {"release", release},
      {"starve", starve},         {"just-in-time", just_in_time},
  };
  for (size_t index = 0; count > 1 && index < sizeof scenarios / sizeof *scenarios; ++index) {
    if (strcmp(arguments[1], scenarios[index].name) != 0) continue;
    scenarios[index].run(arguments + 2);
    return 0;
  }
  return 2;
}
