#include "inspect/refusal.hpp"

#include "crash/signals.hpp"
#include "process/module.hpp"
#include "process/tasks.hpp"

namespace unspool::inspect {

TraceRights rights_over(int process, int thread) {
  TraceRights rights;
  process::Tasks tasks;
  if (tasks.open(process)) {
    rights.has_tracer = tasks.status_field(thread, "TracerPid").value_or(0) != 0;
    rights.same_user =
        tasks.status_field(thread, "Uid") == static_cast<uint64_t>(sys::call(SYS_getuid));
  }
  if (tasks.open(process::Module::this_process)) {
    const uint64_t effective =
        tasks.status_field(crash::this_thread_id(), "CapEff", 16).value_or(0);
    constexpr int trace_capability = 19;  // CAP_SYS_PTRACE
    rights.privileged = (effective >> trace_capability & 1) != 0;
  }
  char digit[1] = {'0'};
  if (const auto file = sys::File::open("/proc/sys/kernel/yama/ptrace_scope")) {
    if (file->read(digit)) rights.scope = digit[0] - '0';
  }
  return rights;
}

Error explain_refusal(const TraceRights& rights) {
  const auto refusal = [](const char* message) { return Error{ErrorKind::system, message, EPERM}; };
  if (rights.has_tracer) return already_traced;
  if (rights.scope == 3) {
    return refusal("kernel.yama.ptrace_scope is 3, which forbids all tracing until the next boot");
  }
  if (rights.privileged) {
    return refusal(
        "a seccomp filter, a security module or a user namespace forbids tracing it: "
        "run outside the container or sandbox");
  }
  if (!rights.same_user) {
    return refusal("it belongs to another user: run as that user, or with CAP_SYS_PTRACE (sudo)");
  }
  if (rights.scope != 0) {
    return refusal(
        "kernel.yama.ptrace_scope restricts tracing: run with CAP_SYS_PTRACE (sudo), or "
        "set it to 0 with sysctl");
  }
  return refusal(
      "it is not dumpable, has more privileges than we do, or a sandbox forbids tracing: "
      "run with CAP_SYS_PTRACE (sudo, or --cap-add SYS_PTRACE for a container)");
}

}  // namespace unspool::inspect
