#include "api/preload/children.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>

#include "api/preload/wrapper.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {
namespace {

/// For each signal, the process whose child died of it. A later child inherits the memory, but has
/// no such death to pass on.
std::atomic<int> bereaved[32];

void note_death(int signal) {
  if (crash::is_fatal(signal)) bereaved[signal] = crash::this_process_id();
}

int noting_status(int status) {
  if (status != -1 && WIFSIGNALED(status)) note_death(WTERMSIG(status));
  return status;
}

/// `wait` takes the place for the status, and returns the child's ID.
[[gnu::always_inline]] inline pid_t wait_and_note(int* status, auto wait) {
  int own = 0;
  if (status == nullptr) status = &own;
  const pid_t child = wait(status);
  if (child > 0) noting_status(*status);
  return child;
}

}  // namespace

bool has_child_died_of(int signal) { return bereaved[signal] == crash::this_process_id(); }

UNSPOOL_WRAPPER(pid_t, wait, (int* status)) { return wait_and_note(status, next_wait.get()); }
UNSPOOL_FIND_EARLY(wait)

UNSPOOL_WRAPPER(pid_t, waitpid, (pid_t child, int* status, int options)) {
  return wait_and_note(status,
                       [&](int* place) { return next_waitpid.get()(child, place, options); });
}
UNSPOOL_FIND_EARLY(waitpid)

UNSPOOL_WRAPPER(pid_t, wait3, (int* status, int options, rusage* usage)) {
  return wait_and_note(status, [&](int* place) { return next_wait3.get()(place, options, usage); });
}
UNSPOOL_FIND_EARLY(wait3)

UNSPOOL_WRAPPER(pid_t, wait4, (pid_t child, int* status, int options, rusage* usage)) {
  return wait_and_note(status,
                       [&](int* place) { return next_wait4.get()(child, place, options, usage); });
}
UNSPOOL_FIND_EARLY(wait4)

UNSPOOL_WRAPPER(int, waitid, (idtype_t kind, id_t child, siginfo_t* info, int options)) {
  const int result = next_waitid.get()(kind, child, info, options);
  if (result == 0 && info != nullptr &&
      (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)) {
    note_death(info->si_status);
  }
  return result;
}
UNSPOOL_FIND_EARLY(waitid)

UNSPOOL_WRAPPER(int, system, (const char* command)) {
  const int status = next_system.get()(command);
  return command == nullptr ? status : noting_status(status);
}
UNSPOOL_FIND_EARLY(system)

UNSPOOL_WRAPPER(int, pclose, (FILE * stream)) { return noting_status(next_pclose.get()(stream)); }
UNSPOOL_FIND_EARLY(pclose)

}  // namespace unspool::preload
