// The calls that start another program. It is to find the signal mask that this one has set, and
// must not be asked to preload us if it cannot. They may run in a vfork child, so what they change
// is on the stack.

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>

#include "api/preload/actions.hpp"
#include "api/preload/endings.hpp"
#include "api/preload/masks.hpp"
#include "api/preload/sandbox.hpp"
#include "api/preload/wrapper.hpp"
#include "base/text.hpp"
#include "crash/handler.hpp"
#include "crash/optional_calls.hpp"
#include "crash/program_file.hpp"

namespace unspool::preload {
namespace {

using crash::Preloading;
using Strings = char* const*;

struct Target {
  enum Search : bool { as_it_is, in_path };

  const char* path;
  Search search = as_it_is;
  int folder = AT_FDCWD;
};

bool sets(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && drop_chars(entry, name.size()).starts_with('=');
}

/// Empty if the entry of the environment does not ask for us.
std::string_view our_path_in(std::string_view entry) {
  constexpr std::string_view file_name = "libunspool-crash.so";
  const size_t at = sets(entry, "LD_PRELOAD") ? entry.find(file_name) : std::string_view::npos;
  if (at == std::string_view::npos) return {};
  return drop_chars(first_chars(entry, at + file_name.size()), entry.find_last_of("=: ", at) + 1);
}

/// The program may have changed its root or its user.
[[gnu::noinline]] bool is_out_of_reach(std::string_view library) {
  FixedString<PATH_MAX> path;
  path.text(library);
  if (!library.starts_with('/') || !path.fits()) return false;
  const Result<sys::File> file = sys::File::open(path.c_str());
  return !file && (file.error().code == ENOENT || file.error().code == EACCES);
}

/// Calls `run` with the environment that the new program is to have, and with whether it will have
/// the handler.
int with_environment(const Target& target, Strings environment,
                     FunctionRef<int(Strings, bool)> run) {
  size_t count = 0;
  std::string_view entry;
  for (; environment != nullptr && environment[count] != nullptr; ++count) {
    if (!our_path_in(environment[count]).empty()) entry = environment[count];
  }
  if (entry.empty() || target.path == nullptr) return run(environment, false);
  const std::string_view library = our_path_in(entry);
  Preloading preloading = target.search == Target::in_path
                              ? crash::try_preloading_command(target.path)
                              : crash::try_preloading(target.folder, target.path);
  if (preloading == Preloading::works && is_out_of_reach(library)) preloading = Preloading::fails;

  FixedString<crash::longest_avoided_calls> bans;
  if (preloading != Preloading::fails) describe_sandbox(bans);
  if (preloading != Preloading::fails && bans.view().empty())
    return run(environment, preloading == Preloading::works);

  auto** copy = static_cast<const char**>(alloca((count + 2) * sizeof(char*)));
  const char** end =
      std::remove_copy_if(environment, environment + count, copy, [&](const char* one) {
        return preloading == Preloading::fails ? one == entry.data()
                                               : sets(one, crash::avoided_calls_variable);
      });
  if (preloading != Preloading::fails) {
    *end++ = bans.c_str();
  } else if (entry.size() > library.size() + std::size("LD_PRELOAD")) {
    char* others = static_cast<char*>(alloca(entry.size()));
    const char* rest = library.end() == entry.end() ? library.end() : library.end() + 1;
    *std::copy(rest, entry.end(), std::copy(entry.begin(), library.begin(), others)) = '\0';
    *end++ = others;
  }
  *end = nullptr;
  return run(const_cast<Strings>(copy), preloading == Preloading::works);
}

int with_real_mask(FunctionRef<int()> run) {
  const bool has_hidden = block_hidden_faults();
  const int result = run();
  if (has_hidden) hide_blocked_faults();
  return result;
}

int spawn(const Target& target, Strings environment, FunctionRef<int(Strings)> run) {
  return with_environment(target, environment, [&](Strings changed, bool /*has_handler*/) {
    return with_real_mask([&] { return run(changed); });
  });
}

int replace(const Target& target, Strings environment, FunctionRef<int(Strings)> run) {
  prepare_to_end();
  return with_environment(target, environment, [&](Strings changed, bool has_handler) {
    // A request for a dump must not kill the new program before our handler is back.
    const int signal = crash::dump_signal();
    const bool is_ignored = has_handler && signal != 0 && is_posing(signal);
    const crash::Action usual = is_ignored ? crash::action_of(signal) : crash::Action();
    if (is_ignored) crash::set_action(signal, {reinterpret_cast<crash::Handler>(Address{1})});
    const int result = with_real_mask([&] { return run(changed); });
    if (is_ignored) crash::set_action(signal, usual);
    return result;
  });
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

UNSPOOL_WRAPPER(int, execve, (const char* path, Strings words, Strings environment)) {
  return replace({path}, environment,
                 [&](Strings changed) { return next_execve.get()(path, words, changed); });
}
UNSPOOL_FIND_EARLY(execve)

UNSPOOL_WRAPPER(int, execvpe, (const char* name, Strings words, Strings environment)) {
  return replace({name, Target::in_path}, environment,
                 [&](Strings changed) { return next_execvpe.get()(name, words, changed); });
}
UNSPOOL_FIND_EARLY(execvpe)

UNSPOOL_WRAPPER(int, execv, (const char* path, Strings words)) {
  return replace({path}, environ, [&](Strings changed) {
    return changed == environ ? next_execv.get()(path, words)
                              : next_execve.get()(path, words, changed);
  });
}
UNSPOOL_FIND_EARLY(execv)

UNSPOOL_WRAPPER(int, execvp, (const char* name, Strings words)) {
  return replace({name, Target::in_path}, environ, [&](Strings changed) {
    return changed == environ ? next_execvp.get()(name, words)
                              : next_execvpe.get()(name, words, changed);
  });
}
UNSPOOL_FIND_EARLY(execvp)

UNSPOOL_WRAPPER(int, fexecve, (int file, Strings words, Strings environment)) {
  return replace({"", Target::as_it_is, file}, environment,
                 [&](Strings changed) { return next_fexecve.get()(file, words, changed); });
}
UNSPOOL_FIND_EARLY(fexecve)

UNSPOOL_WRAPPER(int, execveat,
                (int folder, const char* path, Strings words, Strings environment, int flags)) {
  if (next_execveat.get() == nullptr) return errno = ENOSYS, -1;
  return replace({path, Target::as_it_is, folder}, environment, [&](Strings changed) {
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
                "GLIBC_2.15") {
  return spawn({path}, environment, [&](Strings changed) {
    return next_posix_spawn.get()(child, path, actions, attributes, words, changed);
  });
}
UNSPOOL_FIND_EARLY(posix_spawn)

UNSPOOL_WRAPPER(int, posix_spawnp,
                (pid_t * child, const char* name, const void* actions, const void* attributes,
                 Strings words, Strings environment),
                "GLIBC_2.15") {
  return spawn({name, Target::in_path}, environment, [&](Strings changed) {
    return next_posix_spawnp.get()(child, name, actions, attributes, words, changed);
  });
}
UNSPOOL_FIND_EARLY(posix_spawnp)

}  // namespace unspool::preload
