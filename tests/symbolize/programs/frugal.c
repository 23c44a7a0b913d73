/* Names addresses again and again, or in a sandbox, and checks what that costs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unspool/unspool.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char* condition) {
  dprintf(STDERR_FILENO, "failed: %s\n", condition);
  _exit(1);
}

struct answer {
  char function[64];
  unsigned line;
};

static int keep(const unspool_frame* frame, void* context) {
  struct answer* answer = context;
  snprintf(answer->function, sizeof answer->function, "%s", frame->function);
  answer->line = frame->line;
  return 0;
}

static struct answer ask(const void* address) {
  struct answer answer;
  unspool_symbolize((uintptr_t)address, UNSPOOL_EXACT_ADDRESS, keep, &answer);
  return answer;
}

static int sizes;

static long mapped_pages(void) {
  char text[64] = "";
  REQUIRE(pread(sizes, text, sizeof text - 1, 0) > 0);
  return strtol(text, NULL, 10);
}

static void* function_of(void* plugin) {
  REQUIRE(plugin != NULL);
  return ((void* (*)(void))dlsym(plugin, "entry"))();
}

static void allow_descriptors(rlim_t count) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

static void ask_without_descriptors(const void* address) {
  allow_descriptors(0);
  ask(address);
  const long before = mapped_pages();
  for (int round = 0; round < 20000; ++round) REQUIRE(ask(address).line == 0);
  REQUIRE(mapped_pages() == before);
  allow_descriptors(64);
  REQUIRE(ask(address).line != 0);
}

/* The first plugin has a separate debug file, so that its own can be open while that is not. */
static void without_descriptors(char** plugins) {
  void* function = function_of(dlopen(plugins[0], RTLD_NOW));
  free(backtrace_symbols(&function, 1));
  ask_without_descriptors(function);
  ask_without_descriptors(function_of(dlopen(plugins[1], RTLD_NOW)));
  ask_without_descriptors(qsort);
}

/* Each argument is a file of its own, whose function has its name's first five letters. */
static void reload(char** plugins) {
  long most_at_first = 0;
  for (int index = 0; plugins[index] != NULL; ++index) {
    void* plugin = dlopen(plugins[index], RTLD_NOW);
    REQUIRE(strncmp(ask(function_of(plugin)).function, plugins[index] + 2, 5) == 0);
    dlclose(plugin);
    if (index < 100 && mapped_pages() > most_at_first) most_at_first = mapped_pages();
    REQUIRE(mapped_pages() <= most_at_first + 64);
  }
}

static void* ask_forever(void* address) {
  while (1) ask(address);
}

/* What is dropped stays for as long as a look-up that began earlier is under way. */
static void reload_beside_others(char** plugins) {
  pthread_t thread;
  for (int count = 0; count < 3; ++count) pthread_create(&thread, NULL, ask_forever, ask_forever);
  const long at_first = mapped_pages();
  long for_some = 0;
  long least_later = LONG_MAX;
  for (int index = 0; plugins[index] != NULL; ++index) {
    void* plugin = dlopen(plugins[index], RTLD_NOW);
    REQUIRE(ask(function_of(plugin)).line != 0);
    dlclose(plugin);
    const long growth = mapped_pages() - at_first;
    if (index < 40) for_some = growth;
    if (index > 1500 && growth < least_later) least_later = growth;
  }
  REQUIRE(least_later < 10 * for_some);
}

static void load_all(char** plugins) {
  for (; *plugins != NULL; ++plugins)
    REQUIRE(ask(function_of(dlopen(*plugins, RTLD_NOW))).line != 0);
}

static void on_forbidden_call(int number, siginfo_t* info, void* context) {
  (void)number, (void)context;
  char text[64];
  const int size = snprintf(text, sizeof text, "system call %d is not allowed\n", info->si_syscall);
  _exit(write(STDERR_FILENO, text, size) == size ? 1 : 2);
}

static void enter_sandbox(const int* allowed, size_t count) {
  struct sock_filter program[128] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short size = 1;
  for (size_t index = 0; index < count; ++index) {
    program[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[index], 0, 1);
    program[size++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  }
  program[size++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_TRAP);
  const struct sigaction action = {.sa_sigaction = on_forbidden_call, .sa_flags = SA_SIGINFO};
  REQUIRE(sigaction(SIGSYS, &action, NULL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){size, program}) == 0);
}

#ifndef DOCUMENTED_CALLS
#define DOCUMENTED_CALLS
#endif

/* The test passes the calls that the manual lists. */
static void in_sandbox(char** plugins) {
  char* generated = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char map[64];
  snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());
  const int file = open(map, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  REQUIRE(dprintf(file, "%p 10 generated\n", (void*)generated) > 0);
  const void* functions[] = {in_sandbox, qsort, function_of(dlopen(plugins[0], RTLD_NOW)),
                             function_of(dlopen(plugins[1], RTLD_NOW))};

  const int allowed[] = {DOCUMENTED_CALLS SYS_unlinkat, SYS_exit_group};
  enter_sandbox(allowed, sizeof allowed / sizeof *allowed);
  const struct answer answer = ask(generated);
  unlinkat(AT_FDCWD, map, 0);
  REQUIRE(strcmp(answer.function, "generated") == 0);
  for (size_t index = 0; index < sizeof functions / sizeof *functions; ++index)
    REQUIRE(ask(functions[index]).line != 0);
  uintptr_t addresses[16];
  unspool_walk walk;
  const size_t count = unspool_capture(addresses, 16, 0, &walk);
  REQUIRE(unspool_print(STDOUT_FILENO, addresses, count, &walk) == 0);
  REQUIRE(unspool_symbolize_release() == 0);
}

int main(int argc, char** argv) {
  sizes = open("/proc/self/statm", O_RDONLY);
  REQUIRE(argc > 2);
  if (strcmp(argv[1], "without-descriptors") == 0) without_descriptors(argv + 2);
  if (strcmp(argv[1], "reload") == 0) reload(argv + 2);
  if (strcmp(argv[1], "reload-beside-others") == 0) reload_beside_others(argv + 2);
  if (strcmp(argv[1], "load-all") == 0) load_all(argv + 2);
  if (strcmp(argv[1], "in-sandbox") == 0) in_sandbox(argv + 2);
  return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
