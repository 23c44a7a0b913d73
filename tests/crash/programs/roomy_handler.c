/* roomy_handler WHERE KIB: runs an SA_ONSTACK handler that needs that much stack, on a thread that
 * has set no alternate stack. */
#include "subject.h"

#include <ucontext.h>

static size_t room;
static pthread_barrier_t turn;

static void use_room(int number) {
  volatile char frame[room];
  for (size_t index = room; index-- > 0;) frame[index] = (char)number;
  if (frame[0] == SIGUSR1) raise(SIGUSR2);
  say("handled\n");
}

static void nested(int number) { say(number == SIGUSR2 ? "nested\n" : "wrong signal\n"); }

static void take_signal(void) { raise(SIGUSR1); }

static void* worker(void* unused) {
  take_signal();
  return unused;
}

static void on_fiber(void) {
  ucontext_t caller;
  ucontext_t fiber;
  CHECK(getcontext(&fiber) == 0);
  fiber.uc_stack = (stack_t){.ss_sp = map(4 * mib, PROT_READ | PROT_WRITE), .ss_size = 4 * mib};
  fiber.uc_link = &caller;
  makecontext(&fiber, take_signal, 0);
  CHECK(swapcontext(&caller, &fiber) == 0);
}

static const char* own_stack;

static void say_which_stack(int number) {
  const char* here = __builtin_frame_address(0);
  CHECK(number == SIGURG && here > own_stack && here < own_stack + 64 * kib);
  say("on its own alternate stack\n");
}

static void* neighbour(void* unused) {
  own_stack = set_alternate_stack(64 * kib);
  pthread_barrier_wait(&turn);
  pthread_barrier_wait(&turn);
  raise(SIGURG);
  return unused;
}

static void beside_neighbour(void) {
  set_handler(SIGURG, say_which_stack, SA_ONSTACK);
  pthread_barrier_init(&turn, NULL, 2);
  const pthread_t thread = start_thread_with(mib, neighbour, NULL);
  pthread_barrier_wait(&turn);
  take_signal();
  pthread_barrier_wait(&turn);
  join(thread);
}

static void after_disabling(void) {
  set_alternate_stack(64 * kib);
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
  take_signal();
}

static char* guarded;

static void repair(int number) {
  use_room(number);
  CHECK(mprotect(guarded, 1, PROT_READ | PROT_WRITE) == 0);
}

static void for_a_fault(void) {
  guarded = map(1, PROT_NONE);
  set_handler(SIGSEGV, repair, SA_ONSTACK);
  *(volatile char*)guarded = 1;
}

/* Go's runtime, whose handlers must stay on the alternate stack, sets its actions in this way. */
static void with_actions_like_go(void) {
  struct sigaction action = {.sa_handler = use_room,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGPIPE, &action, NULL) == 0);
  raise(SIGPIPE);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  room = atol(argv[2]) * kib;
  set_handler(SIGUSR1, use_room, SA_ONSTACK);
  set_handler(SIGUSR2, nested, SA_ONSTACK);
  if (is(argv[1], "main")) take_signal();
  if (is(argv[1], "worker")) join(start_thread_with(4 * mib, worker, NULL));
  if (is(argv[1], "fiber")) on_fiber();
  if (is(argv[1], "neighbour")) beside_neighbour();
  if (is(argv[1], "disabled")) after_disabling();
  if (is(argv[1], "fault")) for_a_fault();
  if (is(argv[1], "like_go")) with_actions_like_go();
  return 0;
}
