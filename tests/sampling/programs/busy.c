/* busy CASE [ARGUMENT...]: spends CPU time in functions whose names say where. */
#include "spin.h"

#include <dlfcn.h>
#include <ucontext.h>

static char** arguments;

SPINNER(sixty)
SPINNER(thirty)
SPINNER(ten)
SPINNER(in_parent)
SPINNER(in_thread)
SPINNER(in_callback)
SPINNER(in_forked)
SPINNER(in_executed)
SPINNER(in_fiber)
SPINNER(in_handler)
SPINNER(at_bottom)
SPINNER(in_short_thread)

static void shares(void) { sixty(600), thirty(300), ten(100); }

static void* compute(void* unused) {
  pthread_setname_np(pthread_self(), "late;one");
  in_thread(200);
  return unused;
}

static void threads(void) {
  start_thread_with(mib, idle, NULL);
  in_parent(100);
  join(start_thread_with(mib, compute, NULL));
}

static void* compute_briefly(void* unused) {
  in_short_thread(1);
  return unused;
}

static void short_threads(void) {
  for (int count = 0; count < 600; ++count) join(start_thread_with(mib, compute_briefly, NULL));
}

static void on_timer(union sigval value) {
  in_callback(100);
  _exit(value.sival_int);
}

/* The first thread is one that the C library starts by itself. */
static void callback(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
  idle(NULL);
}

static long milliseconds_each(void) {
  return arguments[2] != NULL ? strtol(arguments[2], NULL, 10) : 100;
}

static void children(void) {
  const pid_t child = fork();
  if (child == 0) {
    in_forked(milliseconds_each());
    CHECK(execl(arguments[0], arguments[0], "executed", arguments[2], NULL) == 0);
  }
  in_parent(milliseconds_each());
  CHECK(status_of(child) == 0);
}

static void executed(void) { in_executed(milliseconds_each()); }

/* Each is closed before the next is opened, and then overwritten. */
static void plugins(void) {
  for (char** path = arguments + 2; *path != NULL; ++path) {
    void* plugin = dlopen(*path, RTLD_NOW);
    CHECK(plugin != NULL);
    void (*work)(void) = (void (*)(void))dlsym(plugin, "work");
    printf("%p\n", (void*)work);
    work();
    /* Time for a reader on a busy machine to come by. */
    usleep(300000);
    CHECK(dlclose(plugin) == 0 && truncate(*path, 0) == 0);
  }
  CHECK(chdir("/") == 0);
}

FRAME void fiber_start(void) { in_fiber(100); }

static void fiber(void) {
  ucontext_t home;
  ucontext_t other;
  CHECK(getcontext(&other) == 0);
  other.uc_stack = (stack_t){.ss_sp = map(4 * kib, PROT_READ | PROT_WRITE), .ss_size = 4 * kib};
  other.uc_link = &home;
  /* Binding a function lazily would take more stack than the fiber has. */
  spin_microseconds(1);
  makecontext(&other, fiber_start, 0);
  CHECK(swapcontext(&home, &other) == 0);
}

FRAME void on_signal(int number) { in_handler(100 + 0 * number); }

FRAME void handler(void) {
  set_alternate_stack(64 * kib);
  set_handler(SIGUSR1, on_signal, SA_ONSTACK);
  raise(SIGUSR1);
}

FRAME void recurse(long depth) {
  volatile char room[200];
  room[0] = 0;
  depth > 1 ? recurse(depth - 1) : at_bottom(100 + room[0]);
}

static void deep(void) { recurse(strtol(arguments[2], NULL, 10)); }

__attribute__((noinline)) static void jumps_on(void) {
  sink = 1;
  at_bottom(100);
}

__attribute__((always_inline)) static inline void inlined(void) { jumps_on(); }

FRAME void hidden_frames(void) { inlined(); /* the inlined call */ }

#ifdef __x86_64__
/* A function with no tables whose way out is hard to find, called below many words that each look
 * like its return address. A walk then reads much code, and learns nothing that it could keep. */
__asm__(
    ".text\n"
    "tangled: sub $2000, %rsp\n"
    "  lea after_tangled(%rip), %rax\n"
    "  xor %ecx, %ecx\n"
    "1: mov %rax, (%rsp,%rcx,8)\n"
    "  inc %ecx\n"
    "  cmp $250, %ecx\n"
    "  jne 1b\n"
    "  lea 3f(%rip), %rax\n"
    "2: .rept 2000\n"
    "  test %rdi, %rdi\n"
    "  js 2b\n"
    "  .endr\n"
    "  dec %rdi\n"
    "  jnz 2b\n"
    "  jmp *%rax\n"
    "3: add $2000, %rsp\n"
    "  ret\n"
    "enter_tangle: call tangled\n"
    "after_tangled: ret\n");
void enter_tangle(long rounds);

static void tangle(void) {
  /* Long enough that the credit for the first walks matters little, also on a fast machine. */
  while (cpu_microseconds() < 2500000) enter_tangle(10000);
}
#else
static void tangle(void) {}
#endif

static void ending(void) {
  const char* way = arguments[2];
  in_parent(100);
  say("ready\n");
  if (is(way, "crash")) fault();
  if (is(way, "_exit")) _exit(7);
  if (is(way, "kill")) raise(SIGKILL);
  if (is(way, "overflow")) descend(64);
  idle(NULL);
}

/* Writes all over the profiler's memory, except for the flag that would end the sampling. */
static void scribble(void) {
  in_parent(50);
  char line[kib];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps) != NULL) {
    if (strstr(line, "unspool-profile") == NULL) continue;
    unsigned* words = (unsigned*)strtoul(line, NULL, 16);
    for (unsigned index = 0; index < 60000; ++index) words[index] = index * 2654435761U >> 13;
    words[8] = 0;
  }
  fclose(maps);
  in_parent(50);
}

int main(int argc, char** argv) {
#define CASE(name) \
  {                \
    #name, name    \
  }
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {CASE(shares),   CASE(threads),      CASE(short_threads), CASE(callback),
               CASE(children), CASE(executed),     CASE(plugins),       CASE(fiber),
               CASE(handler),  CASE(deep),         CASE(ending),        CASE(scribble),
               CASE(tangle),   CASE(hidden_frames)};
  CHECK(argc >= 2);
  arguments = argv;
  for (size_t index = 0; index < sizeof cases / sizeof *cases; ++index) {
    if (is(argv[1], cases[index].name)) cases[index].run();
  }
  return 0;
}
