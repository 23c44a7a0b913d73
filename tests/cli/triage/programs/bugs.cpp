// bugs NAME [DEPTH]: crashes by the bug of that name. With MOVED, the lines and the code move.

#include <pthread.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#ifdef MOVED
#line 500
int added_later(int number) { return std::printf("%d and %d\n", number, number * number); }
#endif

#define KEPT [[gnu::noinline]]

// gcc keeps the place of a volatile store, even in a function that it inlines.
volatile int* volatile nowhere;
char* volatile block;
volatile int work;
volatile int depth;

namespace shop {

template <class Amount>
void store(Amount amount) {
  *nowhere = static_cast<int>(amount);
}
#ifdef MOVED
KEPT void charge() { store(long{work}); }
#else
KEPT void charge() { store(work); }
#endif
KEPT void refund() { store(work + 1); }

KEPT void audit() {
  if (depth == 1) *nowhere = 1;
  if (depth == 2) std::abort();
  assert(depth != 3);
  assert(depth < work);
}

KEPT void reserve() { assert(work > depth); }
KEPT void parse() {
  if (work == 0) throw std::runtime_error("bad order of process " + std::to_string(getpid()));
}
KEPT void look_up() { work = std::vector<int>(2).at(static_cast<size_t>(depth) + 2); }

KEPT void serve() {
  try {
    depth == 0 ? parse() : look_up();
  } catch (...) {
    work = 1;
    throw;
  }
}

KEPT void take_all() {
  volatile char room[64 << 20];
  room[0] = 1;
  work = room[0] == 1 ? 1 : 0;
}
KEPT void descend(int left) {
  left > 0 ? descend(left - 1) : take_all();
  work = left;
}

KEPT void release() {
  block = static_cast<char*>(std::malloc(32));
  std::free(block);
  std::free(block);
}
KEPT void discard() {
  block = new char;
  delete block;
  delete block;
}

[[noreturn]] KEPT void panic_now() { std::abort(); }
[[noreturn]] KEPT void log_fatal(const char* why) {
  std::puts(why);
  panic_now();
}
[[noreturn]] KEPT void die(const char* why) { log_fatal(why); }
KEPT void load() {
  if (work == 0) die("no stock");
}
KEPT void save() {
  if (work == 0) die("no room");
}

KEPT void notify() {
  reinterpret_cast<void (*)()>(uintptr_t{0x10000} * static_cast<uintptr_t>(depth + 1))();
  work = 1;
}

KEPT void measure() { work = static_cast<int>(std::strlen(block)); }
KEPT void copy() { std::memset(block, 1, static_cast<size_t>(depth) + 100); }

KEPT void walk(int left) {
  if (left == 0) *nowhere = 2;
  if (left > 0) walk(left - 1);
  work = left;
}

void odd(int left);
KEPT void even(int left) {
  if (left == 0) *nowhere = 3;
  if (left > 0) odd(left - 1);
  work = left;
}
KEPT void odd(int left) {
  even(left);
  work = left;
}

KEPT void label(int level) {
  char text[64];
  work = std::snprintf(text, sizeof text, "%d", level);
}
void pong(int level);
KEPT void ping(int level) {
  if (depth % 2 == 1) label(level);
  if (level >= 0) pong(level + 1);
  work = level;
}
KEPT void pong(int level) {
  ping(level + 1);
  work = level + 1;
}

namespace {
KEPT void visit_all() {
  const auto visit = [](int number) { *nowhere = number * 7; };
  visit(work);
}
}  // namespace

pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
pthread_barrier_t barrier;
template <int first>
KEPT void* transfer(void* /*unused*/) {
  pthread_mutex_lock(&locks[first]);
  pthread_barrier_wait(&barrier);
  if (first == 0) std::puts("ready");
  std::fflush(stdout);
  pthread_mutex_lock(&locks[1 - first]);
  return nullptr;
}

KEPT void lock_up() {
  pthread_t threads[2];
  pthread_barrier_init(&barrier, nullptr, 2);
  pthread_create(&threads[0], nullptr, transfer<0>, nullptr);
  pthread_create(&threads[1], nullptr, transfer<1>, nullptr);
  pthread_join(threads[0], nullptr);
}

KEPT void idle() {
  std::puts("ready");
  std::fflush(stdout);
  work = pause();
}

KEPT void start_in_libc() {
  pthread_t thread;
  void* const function = reinterpret_cast<void*>(&puts);
  pthread_create(&thread, nullptr, reinterpret_cast<void* (*)(void*)>(function), nullptr);
  pthread_join(thread, nullptr);
}

}  // namespace shop

void give_up(int /*signal*/) { std::abort(); }

void install_handlers() {
  static char stack[1 << 16];
  const stack_t alternate{.ss_sp = stack, .ss_flags = 0, .ss_size = sizeof stack};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_handler = give_up;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  std::set_terminate([] { give_up(0); });
}

int main(int argc, char** argv) {
  using namespace shop;
  const std::string_view bug = argv[1];
  depth = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  if (std::getenv("OWN_HANDLERS") != nullptr) install_handlers();
  if (bug == "charge") charge();
  if (bug == "refund") refund();
  if (bug == "audit") audit();
  if (bug == "reserve") reserve();
  if (bug == "parse") parse();
  if (bug == "look_up") look_up();
  if (bug == "serve") serve();
  if (bug == "descend") descend(depth);
  if (bug == "release") release();
  if (bug == "discard") discard();
  if (bug == "load") load();
  if (bug == "save") save();
  if (bug == "notify") notify();
  if (bug == "measure") measure();
  if (bug == "copy") copy();
  if (bug == "walk") walk(depth);
  if (bug == "even") even(depth);
  if (bug == "ping") ping(0);
  if (bug == "visit_all") visit_all();
  if (bug == "lock_up") lock_up();
  if (bug == "idle") idle();
  if (bug == "start_in_libc") start_in_libc();
  return work;
}
