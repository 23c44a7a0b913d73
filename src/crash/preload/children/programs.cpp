#include "crash/preload/children/programs.hpp"

#include <alloca.h>

#include <cstdarg>
#include <cstdio>

#include "base/environment.hpp"
#include "crash/handler.hpp"
#include "crash/preload/actions.hpp"
#include "crash/preload/children/child_environment.hpp"
#include "crash/preload/children/children.hpp"
#include "crash/preload/ignored.hpp"
#include "crash/preload/masks.hpp"
#include "crash/preload/relay.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/report_once.hpp"

namespace unspool::preload {
namespace {

/// Blocked beside the dump signal, to say that the program did not block that. The C library lets
/// no program block this one.
constexpr SignalSet only_for_exec = crash::set_of(32);

int with_real_signals(Start start, FunctionRef<int()> run) {
  const bool has_hidden = block_hidden_faults();
  const int result = with_real_ignores(start, run);
  if (has_hidden) hide_blocked_faults();
  return result;
}

int spawn(const NewProgram& target, Strings environment, FunctionRef<int(Strings)> run) {
  return with_environment(target, environment, [&](Strings changed, bool /*has_handler*/) {
    return with_real_signals(Start::child, [&] { return run(changed); });
  });
}

/// A request for a dump must not kill the new program before our handler is back.
int with_dump_signal_held(Strings environment, FunctionRef<int()> run) {
  const int signal = crash::dump_signal();
  const char* name = find_variable(crash::dump_signal_variable, environment);
  if (signal == 0 || name == nullptr || crash::parse_dump_signal(name) != signal) return run();
  const SignalSet mask = crash::block(crash::set_of(signal));
  if ((mask & crash::set_of(signal)) == 0) crash::block(only_for_exec);
  const int result = run();
  crash::set_signal_mask(mask);
  return result;
}

/// For `execl` and its like. `run` is given the arguments, and may take what follows them.
int with_list(const char* first, va_list* rest, FunctionRef<int(Strings)> run) {
  size_t count = 0;
  va_list counted;
  va_copy(counted, *rest);
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** words = static_cast<const char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = first;
  for (size_t index = 1; index <= count; ++index) words[index] = va_arg(*rest, const char*);
  return run(const_cast<Strings>(words));
}

}  // namespace

int replace_program(const NewProgram& target, Strings environment, FunctionRef<int(Strings)> run) {
  report_signal_before_exec();
  crash::wait_while_dying();
  return with_environment(target, environment, [&](Strings changed, bool has_handler) {
    const auto start_program = [&] { return run(changed); };
    return with_real_signals(Start::replacement, [&] {
      return has_handler ? with_dump_signal_held(changed, start_program) : start_program();
    });
  });
}

void let_dump_signal_in() {
  const int signal = crash::dump_signal();
  if (signal != 0 && (crash::block(0) & only_for_exec) != 0)
    crash::unblock(only_for_exec | crash::set_of(signal));
}

UNSPOOL_WRAPPER(int, execve, (const char* path, Strings words, Strings environment)) {
  return replace_program({path}, environment,
                         [&](Strings changed) { return next_execve.get()(path, words, changed); });
}

UNSPOOL_WRAPPER(int, execvpe, (const char* name, Strings words, Strings environment)) {
  return replace_program({name, NewProgram::in_path}, environment,
                         [&](Strings changed) { return next_execvpe.get()(name, words, changed); });
}

UNSPOOL_WRAPPER(int, execv, (const char* path, Strings words)) {
  return replace_program({path}, environ, [&](Strings changed) {
    return changed == environ ? next_execv.get()(path, words)
                              : next_execve.get()(path, words, changed);
  });
}

UNSPOOL_WRAPPER(int, execvp, (const char* name, Strings words)) {
  return replace_program({name, NewProgram::in_path}, environ, [&](Strings changed) {
    return changed == environ ? next_execvp.get()(name, words)
                              : next_execvpe.get()(name, words, changed);
  });
}

UNSPOOL_WRAPPER(int, fexecve, (int file, Strings words, Strings environment)) {
  return replace_program({"", NewProgram::as_it_is, file}, environment,
                         [&](Strings changed) { return next_fexecve.get()(file, words, changed); });
}

UNSPOOL_WRAPPER(int, execveat,
                (int folder, const char* path, Strings words, Strings environment, int flags)) {
  UNSPOOL_REQUIRE(execveat);
  return replace_program({path, NewProgram::as_it_is, folder}, environment, [&](Strings changed) {
    return next_execveat.get()(folder, path, words, changed, flags);
  });
}

// NOLINTBEGIN(modernize-avoid-variadic-functions): these have the C library's signatures.
UNSPOOL_API int wrap_execl(const char* path, const char* first, ...) asm("execl");
UNSPOOL_API int wrap_execlp(const char* name, const char* first, ...) asm("execlp");
UNSPOOL_API int wrap_execle(const char* path, const char* first, ...) asm("execle");

#define UNSPOOL_WITH_WORDS(call)                                                   \
  va_list rest;                                                                    \
  va_start(rest, first);                                                           \
  const int result = with_list(first, &rest, [&](Strings words) { return call; }); \
  va_end(rest);                                                                    \
  return result

int wrap_execl(const char* path, const char* first, ...) {
  UNSPOOL_WITH_WORDS(wrap_execv(path, words));
}
int wrap_execlp(const char* name, const char* first, ...) {
  UNSPOOL_WITH_WORDS(wrap_execvp(name, words));
}
int wrap_execle(const char* path, const char* first, ...) {
  UNSPOOL_WITH_WORDS(wrap_execve(path, words, va_arg(rest, Strings)));
}
// NOLINTEND(modernize-avoid-variadic-functions)

UNSPOOL_WRAPPER(int, posix_spawn,
                (pid_t * child, const char* path, const void* actions, const void* attributes,
                 Strings words, Strings environment),
                "GLIBC_2.2.5", "GLIBC_2.15") {
  return spawn({path}, environment, [&](Strings changed) {
    return next_posix_spawn.get()(child, path, actions, attributes, words, changed);
  });
}

UNSPOOL_WRAPPER(int, posix_spawnp,
                (pid_t * child, const char* name, const void* actions, const void* attributes,
                 Strings words, Strings environment),
                "GLIBC_2.2.5", "GLIBC_2.15") {
  return spawn({name, NewProgram::in_path}, environment, [&](Strings changed) {
    return next_posix_spawnp.get()(child, name, actions, attributes, words, changed);
  });
}

UNSPOOL_WRAPPER(int, system, (const char* command)) {
  prepare_environment_for_shell();
  const int status = with_real_signals(Start::child, [&] { return next_system.get()(command); });
  return command == nullptr ? status : note_status(status);
}

UNSPOOL_WRAPPER(FILE*, popen, (const char* command, const char* mode)) {
  prepare_environment_for_shell();
  FILE* stream = nullptr;
  with_real_signals(Start::child, [&] { return stream = next_popen.get()(command, mode), 0; });
  return stream;
}

}  // namespace unspool::preload
