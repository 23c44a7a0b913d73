#include "cli/profile/supervised.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "cli/launch.hpp"
#include "crash/signals.hpp"
#include "tools/process_tree.hpp"

namespace unspool::cli {
namespace {

/// All that others send to end a program, or to tell it something.
sigset_t forwarded_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM,
                           SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR, SIGTSTP, SIGCONT})
    sigaddset(&signals, signal);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  return signals;
}

void stop_as_by_terminal() {
  raise(SIGTSTP);
  crash::set_signal_mask(crash::unblock(crash::set_of(SIGTSTP)));
}

uint64_t in_nanoseconds(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec * 1'000'000 + time.tv_usec) * 1000;
}

}  // namespace

Supervised::Supervised(const std::vector<std::string>& command) : awaited_(forwarded_signals()) {
  sigaddset(&awaited_, SIGCHLD);
  sigprocmask(SIG_BLOCK, &awaited_, &former_mask_);
  // While it is ignored, the kernel keeps no status.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw cannot_run(command.front(), errno);
  const sys::File answers(ends[0]);
  {
    const sys::File for_child(ends[1]);
    id_ = fork();
    if (id_ < 0) throw cannot_run(command.front(), errno);
    if (id_ == 0) {
      std::signal(SIGCHLD, on_child);
      sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
      const int error = execute(command);
      _exit(write(for_child.descriptor(), &error, sizeof error) < 0 ? 1 : 0);
    }
  }
  if (int error = 0; read(answers.descriptor(), &error, sizeof error) == sizeof error) {
    waitpid(id_, nullptr, 0);
    throw cannot_run(command.front(), error);
  }
  // Whoever reads the program's pipes must see it close them.
  tools::close_inherited_descriptors();
  std::signal(SIGPIPE, SIG_IGN);
}

bool Supervised::is_for_program(const siginfo_t& info) const {
  // The terminal signals the whole group, except that it tells only a session's leader of its end.
  if (info.si_code == SI_KERNEL)
    return info.si_signo == SIGALRM || (info.si_signo == SIGHUP && getsid(0) == getpid());
  // `fg` continues the whole group.
  if (info.si_signo == SIGCONT) return is_stopped_;
  // One from the program was for its group, which it is in, or for its parent.
  return info.si_signo != SIGCHLD && !tools::is_in_tree(info.si_pid, id_);
}

bool Supervised::has_ended() {
  rusage usage{};
  const int changed = wait4(id_, &status_, WNOHANG | WUNTRACED | WCONTINUED, &usage);
  if (changed <= 0) return changed < 0;
  is_stopped_ = WIFSTOPPED(status_);
  cpu_time_ = in_nanoseconds(usage.ru_utime) + in_nanoseconds(usage.ru_stime);
  return WIFEXITED(status_) || WIFSIGNALED(status_);
}

void Supervised::wait(FunctionRef<void()> meanwhile) {
  const crash::Milliseconds start = crash::now();
  while (!has_ended()) {
    // The shell must not take the terminal back before the program has tidied it and stopped.
    if (is_stopped_ && std::exchange(is_asked_to_stop_, false)) stop_as_by_terminal();
    // A short run has little time for the first look, and a long one little need for many.
    const timespec pause =
        crash::to_timespec(std::clamp<crash::Milliseconds>((crash::now() - start) / 20, 10, 50));
    siginfo_t info{};
    if (sigtimedwait(&awaited_, &info, &pause) < 0) {
      meanwhile();
      continue;
    }
    if (info.si_signo == SIGTSTP || info.si_signo == SIGCONT)
      is_asked_to_stop_ = info.si_signo == SIGTSTP;
    if (has_ended()) break;
    if (is_for_program(info)) {
      info.si_code == SI_QUEUE ? sigqueue(id_, info.si_signo, info.si_value)
                               : kill(id_, info.si_signo);
    }
  }
  // Those that have come so far were for the program. A later one is for us.
  for (const timespec at_once{}; sigtimedwait(&awaited_, nullptr, &at_once) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

int Supervised::pass_end_on() const {
  if (!WIFSIGNALED(status_)) return WEXITSTATUS(status_);
  const int signal = WTERMSIG(status_);
  // Our core would take the place of the program's.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(signal);
  return 128 + signal;
}

Heir::Heir(FunctionRef<void()> work) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  const sys::File watched(ends[0]);
  lifeline_ = sys::File(ends[1]);
  id_ = fork();
  if (id_ != 0) return;
  lifeline_ = {};
  setsid();
  // Nothing is ever written, so this returns when the other end's process is gone.
  for (char unused = 0; read(watched.descriptor(), &unused, 1) < 0 && errno == EINTR;) {
  }
  try {
    work();
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  _exit(0);
}

Heir::~Heir() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

}  // namespace unspool::cli
