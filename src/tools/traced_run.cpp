#include "tools/traced_run.hpp"
#include "tools/process_tree.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <filesystem>

#include "base/mapped_file.hpp"
#include "crash/program_file.hpp"
#include "crash/reporting/report_stream.hpp"
#include "crash/reporting/save.hpp"
#include "crash/settings.hpp"
#include "crash/signals.hpp"
#include "inspect/sampler.hpp"
#include "report/print.hpp"

namespace unspool::tools {
namespace {

bool is_static(const std::string& path) {
  const Result<MappedFile> file = MappedFile::open(path.c_str());
  const Result<elf::Image> image = file ? elf::Image::parse(file->bytes()) : file.error();
  if (!image || image->machine() != arch::host.elf_machine || image->find_segment(PT_INTERP)) {
    return false;
  }
  // The loader has no interpreter either, and does preload; unlike a program it has a soname.
  const elf::Segment dynamic = image->find_segment(PT_DYNAMIC).value_or(elf::Segment());
  for (ByteReader entries(image->contents(dynamic).value_or({})); !entries.at_end();
       entries.skip(8)) {
    if (entries.u64() == DT_SONAME) return false;
  }
  return true;
}

bool gains_privileges(const std::string& path) {
  struct stat file{};
  return (stat(path.c_str(), &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

/// Lives in a process of its own, from before the program starts until it ends.
class Watcher {
 public:
  Watcher(int process, const crash::Settings& settings, Warn print_error)
      : process_(process), settings_(settings), print_error_(std::move(print_error)) {}

  void watch() {
    if (!tasks_.open(process_)) return;
    // Stops are left uncollected, so that the kernel delivers their signals if we die.
    for (siginfo_t event{}; waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0;) {
      const int thread = event.si_pid;
      if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        waitpid(thread, nullptr, __WALL);
        continue;
      }
      // The handler is preloaded into any dynamic program that this one becomes.
      const bool has_execed = event.si_status >> 8 == PTRACE_EVENT_EXEC;
      if (has_execed && !is_static("/proc/" + std::to_string(thread) + "/exe")) return;
      handle_stop(thread);
    }
  }

 private:
  void handle_stop(int thread) {
    inspect::Tracee tracee(thread);
    if (!tracee.has_stopped()) return;
    const int signal = tracee.signal();
    // A tracee is woken even by the signals that it ignores.
    tracee.restart_call(tasks_, std::nullopt);
    const bool is_crash = crash::is_fatal(signal);
    if ((is_crash || (signal != 0 && signal == settings_.dump_signal)) &&
        is_default(thread, signal)) {
      siginfo_t info{};
      ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info);
      const uint64_t owner = tasks_.status_field(thread, "Tgid").value_or(0);
      if (!has_crashed_) report_in_time(thread, is_crash ? &info : nullptr);
      // A process made with a bare clone is traced too, and its end is not the program's.
      has_crashed_ |= is_crash && owner == static_cast<uint64_t>(process_);
      // Process 1 does not die of a fault while it is traced, and would repeat it for ever.
      ptrace(is_crash ? PTRACE_DETACH : PTRACE_CONT, thread, nullptr, long{is_crash ? signal : 0});
      return;
    }
    tracee.resume();
  }

  bool is_default(int thread, int signal) {
    const auto set = [&](const char* name) {
      return tasks_.status_field(thread, name, 16).value_or(0);
    };
    return ((set("SigCgt") | set("SigIgn")) & crash::set_of(signal)) == 0;
  }

  /// At the deadline SIGALRM ends us, which lets the program go on to its own end.
  void report_in_time(int thread, const siginfo_t* crash) const {
    itimerval timer{.it_value = {settings_.deadline / 1000, settings_.deadline % 1000 * 1000}};
    setitimer(ITIMER_REAL, &timer, nullptr);
    const bool shows_locals = settings_.values == resolve::ValueLevel::locals;
    symbolize::Symbolizer symbolizer({.index_use = symbolize::index_use_in_report(shows_locals)});
    inspect::Sampler process(
        symbolizer, {settings_.values, true, settings_.saves_stacks, settings_.annotations});
    const crash::Milliseconds start = crash::now();
    const Status opened = process.open(thread);
    const Result<const report::Report*> report =
        opened ? process.snapshot_as_tracer(thread, crash) : opened.error();
    if (report) {
      print(**report, symbolizer, start);
    } else {
      print_error_(std::string("no report: ") + report.error().message);
    }
    timer = {};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }

  void print(const report::Report& report, symbolize::Symbolizer& symbolizer,
             crash::Milliseconds start) const {
    const bool is_to_be_saved = report.cause() != nullptr && !settings_.report_folder.empty();
    FixedString<PATH_MAX> path;
    const Status saved =
        is_to_be_saved ? crash::save_report(report, settings_.report_folder, path) : Status();
    crash::ReportStream out(settings_, true, start + settings_.deadline, run_unguarded);
    out.open(report.process_id);
    const crash::Milliseconds values_deadline = start + settings_.deadline * 7 / 10;
    const auto guard_values = [&](FunctionRef<void()> work) {
      return crash::now() < values_deadline ? run_unguarded(work) : crash::out_of_time;
    };
    resolve::ModuleResolver resolver = report.resolver(symbolizer, run_unguarded, guard_values);
    report::print_text(out, report, resolver, {out.wants_color(), settings_.is_full});
    if (is_to_be_saved) crash::print_saving(out, settings_.report_folder, path.view(), saved);
    out.finish();
  }

  int process_;
  crash::Settings settings_;
  Warn print_error_;
  process::Tasks tasks_;
  /// Other threads may have stopped at faults of their own.
  bool has_crashed_ = false;
};

bool send_number(int channel, int number) {
  return send(channel, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

std::optional<int> receive_number(int channel) {
  int number = 0;
  if (recv(channel, &number, sizeof number, MSG_WAITALL) != sizeof number) return std::nullopt;
  return number;
}

/// Leaves the terminal's signals to the program, and holds none of its pipes open but one.
void stand_apart() {
  setsid();
  close_inherited_descriptors();
  signal(SIGALRM, SIG_DFL);
  crash::set_signal_mask(crash::set_of(SIGPIPE) | crash::set_of(SIGXFSZ));
}

[[noreturn]] void become_watcher(int process, int channel, const crash::Settings& settings,
                                 const Warn& print_error) {
  try {
    stand_apart();
    if (send_number(channel, getpid()) && receive_number(channel)) {
      const Status seized =
          inspect::Tracee(process).seize(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC);
      if (send_number(channel, seized.error().code) && seized)
        Watcher(process, settings, print_error).watch();
    }
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  _exit(0);
}

bool adopts_orphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return getpid() == 1 || is_subreaper != 0;
}

/// Like fork, but the program's calls of wait will not see the new process. True in that process.
bool fork_unseen() {
  // A grandchild would come back to us; but wait passes over a child that has no exit signal.
  if (adopts_orphans()) return sys::call(SYS_clone, 0, 0, 0, 0, 0) == 0;
  const int child = fork();
  if (child == 0 && fork() == 0) return true;
  if (child == 0) _exit(0);
  if (child > 0) waitpid(child, nullptr, 0);
  return false;
}

/// Returns an errno value.
int start_watcher(const crash::Settings& settings, const Warn& print_error) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno;
  const sys::File channel(ends[0]);
  const int process = getpid();
  if (fork_unseen()) {
    close(ends[0]);
    become_watcher(process, ends[1], settings, print_error);
  }
  close(ends[1]);
  const std::optional<int> watcher = receive_number(ends[0]);
  if (!watcher) return EAGAIN;
  // Yama otherwise lets only our ancestors trace us.
  prctl(PR_SET_PTRACER, *watcher);
  return send_number(ends[0], 0) ? receive_number(ends[0]).value_or(EAGAIN) : EAGAIN;
}

}  // namespace

void trace_if_static(const std::string& program, const Warn& warn, const Warn& print_error) {
  FixedString<PATH_MAX> found;
  if (!crash::find_command(program, found)) return;
  const std::string path(found.view());
  if (!is_static(path)) return;
  const std::string no_report = path + " is static, and will get no report: ";
  if (gains_privileges(path)) return warn(no_report + "tracing would take its privileges away");
  if (std::error_code error;
      std::filesystem::read_symlink("/proc/self", error) != std::to_string(getpid())) {
    return warn(no_report + "/proc belongs to another PID namespace");
  }
  ScopedArena arena;
  const Result<crash::Settings> settings = crash::complete({}, arena);
  const int failure = settings ? start_watcher(*settings, print_error) : settings.error().code;
  if (failure != 0) warn(no_report + "it cannot be traced (" + std::strerror(failure) + ")");
}

}  // namespace unspool::tools
