#include "tools/forbidden_calls.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "base/system.hpp"
#include "crash/optional_calls.hpp"

namespace unspool::tools {
namespace {

using Calls = std::span<const crash::OptionalCall>;

bool is_under_filter() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line == "Seccomp:\t2") return true;
  }
  return false;
}

/// A filter cannot be read, so a child makes the calls, with arguments for which they do nothing.
bool survives(Calls calls) {
  // With no signal at its end, the program will never hear of it.
  const long child = sys::call(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    // The kernel writes no core at this limit, even into a pipe.
    rlimit core{};
    getrlimit(RLIMIT_CORE, &core);
    core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
    setrlimit(RLIMIT_CORE, &core);
    const timespec at_once{};
    for (const crash::OptionalCall& call : calls) {
      sys::call(call.number, 0, 0, call.number == SYS_ppoll ? &at_once : nullptr);
    }
    _exit(0);
  }
  int status = 0;
  return child < 0 || waitpid(static_cast<pid_t>(child), &status, __WALL) < 0 ||
         !WIFSIGNALED(status);
}

}  // namespace

void export_forbidden_calls() {
  if (std::getenv(crash::avoided_calls_variable) != nullptr || !is_under_filter() ||
      survives(crash::optional_calls)) {
    return;
  }
  FixedString<crash::longest_avoided_calls> entry;
  crash::write_avoided_calls(entry,
                             [](const crash::OptionalCall& call) { return !survives({&call, 1}); });
  if (const size_t sign = entry.view().find('='); sign != std::string_view::npos) {
    setenv(crash::avoided_calls_variable, entry.c_str() + sign + 1, 1);
  }
}

}  // namespace unspool::tools
