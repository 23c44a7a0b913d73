#include "crash/preload/children/children.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>

#include "crash/preload/deliveries.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {
namespace {

/// A wrapper acts this soon, unless it first restores the default action to that end.
constexpr crash::Milliseconds promptly = 500;

/// For each signal, the last death of a child.
struct {
  /// A later child inherits this memory, but has no such death to pass on.
  std::atomic<int> parent;
  std::atomic<crash::Milliseconds> time;
  std::atomic<bool> is_reset;
  std::atomic<crash::Milliseconds> raised_until;
} deaths[32];

void note_death(int signal) {
  if (!crash::is_fatal(signal)) return;
  deaths[signal].time = crash::now();
  deaths[signal].is_reset = false;
  deaths[signal].parent = crash::this_process_id();
}

/// `wait` takes the place for the status, and returns the child's ID.
[[gnu::always_inline]] inline pid_t wait_and_note(int* status, auto wait) {
  int own = 0;
  if (status == nullptr) status = &own;
  const pid_t child = wait(status);
  if (child > 0) note_status(*status);
  return child;
}

}  // namespace

bool has_child_died_of(int signal) {
  return crash::is_fatal(signal) && deaths[signal].parent != 0 &&
         deaths[signal].parent == crash::this_process_id();
}

int note_status(int status) {
  if (status != -1 && WIFSIGNALED(status)) note_death(WTERMSIG(status));
  return status;
}

void note_reset(int signal) {
  if (!has_child_died_of(signal)) return;
  deaths[signal].is_reset = true;
  // We do not see every way to raise it.
  if (outermost_delivery(nullptr) == nullptr) note_raise(signal);
}

void note_raise(int signal) {
  if (!has_child_died_of(signal)) return;
  auto& death = deaths[signal];
  if (death.is_reset || crash::now() < death.time + promptly)
    death.raised_until = crash::now() + promptly;
}

bool is_passed_on(const siginfo_t& info, const void* context) {
  return has_child_died_of(info.si_signo) && crash::is_from_this_process(info) &&
         crash::now() < deaths[info.si_signo].raised_until &&
         !is_raised_by_abort(info.si_signo, context);
}

UNSPOOL_WRAPPER(pid_t, wait, (int* status)) { return wait_and_note(status, next_wait.get()); }

UNSPOOL_WRAPPER(pid_t, waitpid, (pid_t child, int* status, int options)) {
  return wait_and_note(status,
                       [&](int* place) { return next_waitpid.get()(child, place, options); });
}

UNSPOOL_WRAPPER(pid_t, wait3, (int* status, int options, rusage* usage)) {
  return wait_and_note(status, [&](int* place) { return next_wait3.get()(place, options, usage); });
}

UNSPOOL_WRAPPER(pid_t, wait4, (pid_t child, int* status, int options, rusage* usage)) {
  return wait_and_note(status,
                       [&](int* place) { return next_wait4.get()(child, place, options, usage); });
}

UNSPOOL_WRAPPER(int, waitid, (idtype_t kind, id_t child, siginfo_t* info, int options)) {
  const int result = next_waitid.get()(kind, child, info, options);
  if (result == 0 && info != nullptr &&
      (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)) {
    note_death(info->si_status);
  }
  return result;
}

UNSPOOL_WRAPPER(int, pclose, (FILE * stream)) { return note_status(next_pclose.get()(stream)); }

}  // namespace unspool::preload
