/* Prints what the C library says of its signal actions, masks and alternate stacks. */
#include "subject.h"

static void print_set(const char* title, const sigset_t* set) {
  printf("%s:", title);
  for (int number = 1; number < 32; ++number) {
    if (sigismember(set, number)) printf(" %d", number);
  }
  printf("\n");
}

static void handle(int number) { (void)number; }

static void print_action(int number) {
  struct sigaction action;
  CHECK(sigaction(number, NULL, &action) == 0);
  const char* name = "unknown";
  if (action.sa_handler == SIG_DFL) name = "default";
  if (action.sa_handler == SIG_IGN) name = "ignored";
  if (action.sa_handler == handle) name = "handled";
  const unsigned flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND;
  printf("%d, flags %#x, ", number, action.sa_flags & flags);
  print_set(name, &action.sa_mask);
}

static void actions(void) {
  for (int number = 1; number < 32; ++number) print_action(number);
  const int numbers[] = {SIGSEGV, SIGABRT, SIGUSR1};
  const unsigned flags[] = {0, SA_ONSTACK, SA_RESTART | SA_NODEFER, SA_RESETHAND};
  for (int which = 0; which < 3; ++which) {
    const int number = numbers[which];
    for (int kind = 0; kind < 4; ++kind) {
      struct sigaction action = {.sa_handler = handle, .sa_flags = flags[kind]};
      if (kind % 2 == 1) sigfillset(&action.sa_mask);
      CHECK(sigaction(number, &action, NULL) == 0);
      print_action(number);
      raise(number);
      print_action(number);
    }
    CHECK(signal(number, handle) == SIG_DFL);
    print_action(number);
    CHECK(signal(number, SIG_IGN) == handle);
    raise(number);
    print_action(number);
  }
}

/* Each differs in its mask. */
static void many_actions(void) {
  for (int count = 0; count < 600; ++count) {
    const int number = count % 2 == 0 ? SIGBUS : SIGUSR1;
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
    for (int bit = 0; bit < 10; ++bit) {
      if (count >> bit & 1) sigaddset(&action.sa_mask, SIGCONT + 2 + bit);
    }
    CHECK(sigaction(number, &action, NULL) == 0);
    raise(number);
    print_action(number);
  }
}

static void* print_mask(void* title) {
  sigset_t mask;
  CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
  print_set(title, &mask);
  return NULL;
}

static void masks(int is_full) {
  sigset_t mask;
  sigset_t former;
  sigemptyset(&mask);
  sigaddset(&mask, SIGSEGV);
  sigaddset(&mask, SIGABRT);
  if (is_full) sigfillset(&mask);
  CHECK(sigprocmask(SIG_BLOCK, &mask, &former) == 0);
  print_mask("blocked");
  join(start_thread_with(mib, print_mask, "in a new thread"));
  CHECK(sigprocmask(SIG_SETMASK, &former, &mask) == 0);
  print_set("replaced", &mask);
  print_mask("restored");
}

static void print_stack(const char* title) {
  stack_t stack;
  CHECK(sigaltstack(NULL, &stack) == 0);
  printf("%s: flags %d, size %zu\n", title, stack.ss_flags, stack.ss_size);
}

static void print_stack_in_handler(int number) { print_stack(strsignal(number)); }

static void* stacks(void* unused) {
  print_stack("at first");
  raise(SIGUSR1);
  stack_t former;
  const stack_t own = {.ss_sp = map(mib, PROT_READ | PROT_WRITE), .ss_size = mib};
  CHECK(sigaltstack(&own, &former) == 0);
  print_stack("set");
  raise(SIGUSR1);
  CHECK(sigaltstack(&former, NULL) == 0);
  print_stack("restored");
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (is(argv[1], "actions")) actions();
  if (is(argv[1], "many_actions")) many_actions();
  if (is(argv[1], "mask")) masks(0);
  if (is(argv[1], "full_mask")) masks(1);
  if (is(argv[1], "stacks")) {
    set_handler(SIGUSR1, print_stack_in_handler, SA_ONSTACK);
    stacks(NULL);
    join(start_thread_with(mib, stacks, NULL));
  }
  return 0;
}
