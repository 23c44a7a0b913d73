#include <signal.h>
#include <unistd.h>
#include <unspool/unspool.h>

static void show_where(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  uintptr_t addresses[64];
  unspool_walk walk;
  const size_t count = unspool_capture_context(context, addresses, 64, &walk);
  unspool_print(STDOUT_FILENO, addresses, count, &walk);
}

int main(void) {
  const struct sigaction action = {.sa_sigaction = show_where, .sa_flags = SA_SIGINFO};
  sigaction(SIGUSR1, &action, NULL);
  return raise(SIGUSR1);
}
