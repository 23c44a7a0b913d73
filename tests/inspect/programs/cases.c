/* Processes that are awkward to inspect. The first argument chooses one, which prints "ready". */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static char** arguments;
static volatile int sink;
static atomic_int count;

static void say(const char* line) { dprintf(STDOUT_FILENO, "%s\n", line); }

static void start(const char* name, void* (*function)(void*), void* argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, function, argument) != 0) return;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
}

NOINLINE static void* rest(void* unused) {
  while (sink == 0) pause();
  return unused;
}

/* With alloca the frame is found through a register that /proc does not give. */
NOINLINE static int poll_with_alloca(int poller, int timeout) {
  struct epoll_event* events = alloca((8 + sink) * sizeof *events);
  return epoll_wait(poller, events, 8, timeout) + sink;
}

/* Leaves frames behind that seem to lead to the thread's start. */
NOINLINE static void litter(int depth) {
  if (depth > 0) litter(depth - 1);
  sink = 0;
}

/* Its code does not tell how large its frame is, though every step of sp is a constant. */
NOINLINE static void* poll_below_litter(void* unused) {
  static struct epoll_event event;
  static void* volatile room;
  const int poller = epoll_create1(0);
  litter(100);
  if (unused == NULL) room = alloca(256);
  while (sink == 0) epoll_wait(poller, &event, 1, -1);
  return unused;
}

/* Each of these calls is cut short if its thread is stopped. */
static void* sleep_in(void* call) {
  static char block[1 << 20];
  int ends[2];
  struct epoll_event event;
  sigset_t none;
  sigemptyset(&none);
  const struct timeval hour = {3600, 0};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour);
  if (strcmp(call, "epoll") == 0) epoll_wait(epoll_create1(0), &event, 1, -1);
  if (strcmp(call, "alloca") == 0) poll_with_alloca(epoll_create1(0), -1);
  if (strcmp(call, "sigwait") == 0) sigwaitinfo(&none, NULL);
  if (strcmp(call, "recv") == 0) recv(ends[0], block, 1, 0);
  if (strcmp(call, "send") == 0) send(ends[0], block, sizeof block, 0);
  if (strcmp(call, "sleep") == 0) sleep(3600);
  dprintf(STDOUT_FILENO, "%s was interrupted\n", (char*)call);
  return NULL;
}

static void sleepers(void) {
  static char* calls[] = {"epoll", "alloca", "sigwait", "recv", "send", "sleep"};
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  for (int index = 0; index < 6; ++index) start(calls[index], sleep_in, calls[index]);
}

static void* tick(void* unused) {
  const int poller = epoll_create1(0);
  while (sink == 0) say(poll_with_alloca(poller, 100) == 0 ? "tick" : "interrupted");
  return unused;
}

static void on_signal(int signal) { count += signal == SIGRTMIN; }

/* A signal that a tracer swallows is missed at once. */
static void* signal_self(void* unused) {
  signal(SIGRTMIN, on_signal);
  for (int sent = 1; sink == 0; ++sent) {
    raise(SIGRTMIN);
    if (count != sent) say("lost a signal");
    count = sent = count % 1000;
  }
  return unused;
}

static void* hand_over(void* unused) {
  start("churn", hand_over, NULL);
  return unused;
}

static void* exec_again(void* unused) {
  usleep(500);
  execl("/proc/self/exe", "cases", "exec", "quietly", NULL);
  return unused;
}

static int hold_parent(void* unused) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return rest(unused) != NULL;
}

/* Waiting for a vfork child is a sleep that no stop can end. */
NOINLINE static void* get_stuck(void* unused) {
  static char stack[1 << 16];
  volatile char* room = alloca(8 + sink);
  room[0] = (char)clone(hold_parent, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL);
  return unused;
}

NOINLINE static void spin_on_clock(void) {
  for (struct timespec now; sink == 0;) clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Each SIGUSR1 replaces the plugin with the next one named. */
static void run_plugins(void) {
  signal(SIGUSR1, on_signal);
  for (char** path = arguments + 2; *path != NULL; ++path) {
    void* plugin = dlopen(*path, RTLD_NOW);
    if (plugin == NULL) exit(1);
    ((void (*)(const char*))dlsym(plugin, "enter"))(*path);
    dlclose(plugin);
  }
}

static int is(const char* name) { return strcmp(arguments[1], name) == 0; }

int main(int argc, char** argv) {
  arguments = argv;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (is("become")) execv(argv[2], argv + 2);
  if (is("plugins")) run_plugins();
  if (is("undumpable")) prctl(PR_SET_DUMPABLE, 0);
  if (is("sleepers")) sleepers();
  if (is("litter")) start("litter", poll_below_litter, NULL);
  if (is("ticks")) start("ticks", tick, NULL);
  if (is("signals")) start("signals", signal_self, NULL);
  if (is("stuck")) start("stuck", get_stuck, NULL);
  for (int index = 0; index < 4 && is("churn"); ++index) hand_over(NULL);
  const int resting = is("signals") ? 200 : is("exec") ? 8 : is("orphans") ? 2 : 0;
  for (int index = 0; index < resting; ++index) start("rest", rest, NULL);
  if (argc == 2) {
    if (!is("exec")) usleep(100000);
    say("ready");
  }
  /* Only now, since it ends this thread. */
  if (is("exec")) start("exec", exec_again, NULL);
  if (is("spin")) spin_on_clock();
  if (is("orphans")) pthread_exit(NULL);
  return rest(NULL) != NULL;
}
