#pragma once

#include "arch/registers.hpp"
#include "base/function_ref.hpp"
#include "process/tasks.hpp"

namespace unspool::inspect {

/// One thread under ptrace. It is sent no signal, and its stop is never collected with a wait, so
/// if the tracer dies the kernel lets it go on as it was, with any signal that it was about to
/// take. All calls must come from the tracing thread.
class Tracee {
 public:
  explicit Tracee(int thread) : id_(thread) {}

  /// Attaches, and lets the thread run on.
  Status seize(int options = 0) const;
  void ask_to_stop() const;
  /// Whether it has stopped; does not wait. Everything below needs it to have returned true.
  bool has_stopped();

  /// The signal that the thread was about to take, if that is what stopped it; else 0.
  int signal() const { return signal_; }
  Result<arch::Registers> registers() const;
  /// The floating-point registers are read only if there is a `buffer` for them.
  using VectorBuffer = std::array<uint8_t, 528>;
  arch::OtherRegisters other_registers(VectorBuffer* buffer) const;
  Address thread_pointer() const;
  uint64_t code_mask() const;

  /// If the stop has made a call fail with EINTR, has the thread make it again. `before` is where
  /// it was last seen asleep.
  void restart_call(process::Tasks& tasks,
                    const std::optional<process::SleepingCall>& before) const;

  /// These let it do what it would have without a tracer, which may be to stay stopped.
  void detach() const;
  void resume() const;

 private:
  int id_;
  int signal_ = 0;
  bool is_stopped_by_job_control_ = false;
  /// `user_regs_struct`, and how much of it the kernel gave.
  std::array<uint64_t, arch::host.status_size / sizeof(uint64_t)> status_{};
  size_t status_size_ = 0;
};

/// Runs `trace` in a thread that ends with it, since nothing else detaches a tracee that cannot
/// stop. Meanwhile it holds off job control, which would keep the tracees stopped. Thread-safe.
Status run_tracer(int process, FunctionRef<void()> trace);

}  // namespace unspool::inspect
