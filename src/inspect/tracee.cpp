#include "inspect/tracee.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/aarch64/vector_length.hpp"
#include "crash/clock.hpp"
#include "crash/signals.hpp"
#include "inspect/system_calls.hpp"

namespace unspool::inspect {
namespace {

constexpr int signature_mask_set = 0x406;  // NT_ARM_PAC_MASK

/// A thread in execve waits for the others to be reaped, which for a tracee is our job, and makes
/// PTRACE_SEIZE wait for it in turn.
void reap_ended_tracees(int process) {
  process::Tasks tasks;
  if (!tasks.open(process)) return;
  static_cast<void>(tasks.for_each([&](int thread) {
    if (thread == process || tasks.state(thread) != 'Z') return;
    siginfo_t info{};
    sys::call(SYS_waitid, P_PID, thread, &info, WEXITED | WNOHANG | __WALL, nullptr);
  }));
}

}  // namespace

Status Tracee::seize(int options) const {
  const long answer = sys::call(SYS_ptrace, PTRACE_SEIZE, id_, 0, options);
  return answer < 0 ? sys::error_from(answer) : Status();
}

void Tracee::ask_to_stop() const { sys::call(SYS_ptrace, PTRACE_INTERRUPT, id_, 0, 0); }

bool Tracee::has_stopped() {
  siginfo_t info{};
  iovec buffer{status_.data(), sizeof status_};
  if (sys::call(SYS_ptrace, PTRACE_GETSIGINFO, id_, 0, &info) < 0 ||
      sys::call(SYS_ptrace, PTRACE_GETREGSET, id_, NT_PRSTATUS, &buffer) < 0) {
    return false;
  }
  status_size_ = buffer.iov_len;
  // The code of an event has its number above the signal's; no real signal's code is so large.
  const bool is_event = info.si_code > 0xff && (info.si_code & 0xff) == info.si_signo;
  signal_ = is_event ? 0 : info.si_signo;
  is_stopped_by_job_control_ = is_event && info.si_signo != SIGTRAP;
  return true;
}

Result<arch::Registers> Tracee::registers() const {
  if (status_size_ != sizeof status_) {
    return Error{ErrorKind::unsupported, "32-bit programs cannot be unwound"};
  }
  UNSPOOL_TRY(all, arch::registers_from_status(
                       arch::host, {reinterpret_cast<const uint8_t*>(&status_), sizeof status_}));
  all[arch::vector_granules] = arch::aarch64::vector_granules_of_tracee(id_);
  return all;
}

arch::OtherRegisters Tracee::other_registers(VectorBuffer* buffer) const {
  arch::OtherRegisters others = arch::OtherRegisters::from_status(
      arch::host, {reinterpret_cast<const uint8_t*>(&status_), sizeof status_});
  if (buffer == nullptr) return others;
  iovec vectors{buffer->data(), buffer->size()};
  if (sys::call(SYS_ptrace, PTRACE_GETREGSET, id_, NT_FPREGSET, &vectors) == 0)
    others.vector_set = {buffer->data(), vectors.iov_len};
  return others;
}

Address Tracee::thread_pointer() const {
  Address pointer = other_registers(nullptr).thread_pointer;
  iovec buffer{&pointer, sizeof pointer};
  if (arch::host.elf_machine == EM_AARCH64)
    sys::call(SYS_ptrace, PTRACE_GETREGSET, id_, arch::OtherRegisters::thread_pointer_set, &buffer);
  return pointer;
}

void Tracee::restart_call(process::Tasks& tasks,
                          const std::optional<process::SleepingCall>& before) const {
  // Job control interrupts these calls with or without us.
  if (is_stopped_by_job_control_ || status_size_ != sizeof status_) return;
  auto status = status_;
  iovec buffer{status.data(), sizeof status};
  if (arrange_restart(status, tasks, id_, signal_, before)) {
    sys::call(SYS_ptrace, PTRACE_SETREGSET, id_, NT_PRSTATUS, &buffer);
  }
}

uint64_t Tracee::code_mask() const {
  // The mask for data comes first.
  uint64_t masks[2];
  iovec buffer{masks, sizeof masks};
  const bool is_signed =
      arch::host.elf_machine == EM_AARCH64 &&
      sys::call(SYS_ptrace, PTRACE_GETREGSET, id_, signature_mask_set, &buffer) == 0;
  return is_signed ? ~masks[1] : arch::host.default_code_mask;
}

void Tracee::detach() const { sys::call(SYS_ptrace, PTRACE_DETACH, id_, 0, signal_); }

void Tracee::resume() const {
  sys::call(SYS_ptrace, is_stopped_by_job_control_ ? PTRACE_LISTEN : PTRACE_CONT, id_, 0, signal_);
}

Status run_tracer(int process, FunctionRef<void()> trace) {
  struct Job {
    FunctionRef<void()> trace;
    int thread = 0;
    std::atomic<int> done{0};
  } job{trace};
  const auto start = [](void* argument) -> void* {
    Job& started = *static_cast<Job*>(argument);
    started.thread = crash::this_thread_id();
    sys::call(SYS_prctl, PR_SET_TIMERSLACK, 1);
    started.trace();
    started.done = 1;
    crash::wake(&started.done);
    return nullptr;
  };

  // The program's handlers are not to run in our thread.
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &former);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{8} << 20);
  pthread_t tracer{};
  const int failure = pthread_create(&tracer, &attributes, start, &job);
  pthread_attr_destroy(&attributes);
  if (failure == 0) {
    sigset_t meanwhile = former;
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD}) sigaddset(&meanwhile, signal);
    pthread_sigmask(SIG_SETMASK, &meanwhile, nullptr);
    constexpr crash::Milliseconds patience = 100;
    for (crash::wait_while(job.done, 0, patience); job.done == 0;
         crash::wait_while(job.done, 0, patience)) {
      reap_ended_tracees(process);
    }
    pthread_join(tracer, nullptr);
    // The kernel wakes the joiner a moment before it lets go of the tracees.
    const crash::Milliseconds limit = crash::now() + patience;
    while (crash::is_thread_of_this_process(job.thread) && crash::now() < limit) {
      sys::call(SYS_sched_yield);
    }
  }
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
  return failure == 0 ? Status() : sys::error_from(-failure);
}

}  // namespace unspool::inspect
