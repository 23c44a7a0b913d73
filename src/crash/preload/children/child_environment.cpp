#include "crash/preload/children/child_environment.hpp"

#include <alloca.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/environment.hpp"
#include "base/system.hpp"
#include "crash/optional_calls.hpp"
#include "crash/preload/sampling/shared_store.hpp"
#include "crash/preload/sandbox.hpp"
#include "crash/program_file.hpp"

namespace unspool::preload {
namespace {

using crash::Preloading;

constexpr std::string_view preload_variable = "LD_PRELOAD";

/// Empty if the list does not have us.
std::string_view our_path_in(std::string_view list) {
  constexpr std::string_view file_name = "libunspool-crash.so";
  const size_t at = list.find(file_name);
  if (at == std::string_view::npos) return {};
  return drop_chars(first_chars(list, at + file_name.size()), list.find_last_of(": ", at) + 1);
}

/// The program may have changed its root or its user.
[[gnu::noinline]] bool is_out_of_reach(std::string_view library) {
  if (!library.starts_with('/') || library.size() >= PATH_MAX) return false;
  char* path = static_cast<char*>(alloca(library.size() + 1));
  *std::ranges::copy(library, path).out = '\0';
  // Unlike opening it, this leaves out the capabilities that `exec` is about to drop.
  const long answer = sys::call(SYS_faccessat, AT_FDCWD, path, R_OK);
  return answer == -ENOENT || answer == -EACCES;
}

/// Calls `run` with `entry`, which may be null, in place of the variable.
int with_entry(Strings environment, std::string_view name, const char* entry,
               FunctionRef<int(Strings)> run) {
  Strings last = environment;
  while (*last != nullptr) ++last;
  auto** copy = static_cast<const char**>(alloca((last - environment + 2) * sizeof(char*)));
  const char** end = std::remove_copy_if(environment, last, copy,
                                         [&](const char* one) { return sets_variable(one, name); });
  end[0] = entry;
  end[1] = nullptr;
  return run(const_cast<Strings>(copy));
}

[[gnu::noinline]] int without_us(Strings environment, std::string_view list,
                                 FunctionRef<int(Strings)> run) {
  const std::string_view library = our_path_in(list);
  const size_t start = library.begin() - list.begin();
  const size_t size = preload_variable.size() + list.size();
  StringWriter entry({static_cast<char*>(alloca(size)), size});
  entry.text(preload_variable)
      .character('=')
      .text(first_chars(list, start))
      .text(drop_chars(list, start + library.size() + 1));
  return with_entry(environment, preload_variable, library == list ? nullptr : entry.c_str(), run);
}

[[gnu::noinline]] int with_bans(Strings environment, FunctionRef<int(Strings)> run) {
  FixedString<crash::longest_avoided_calls> bans;
  describe_sandbox(bans);
  if (bans.view().empty()) return run(environment);
  return with_entry(environment, crash::avoided_calls_variable, bans.c_str(), run);
}

}  // namespace

bool asks_for_us(Strings environment) {
  const char* list = find_variable(preload_variable, environment);
  return list != nullptr && !our_path_in(list).empty();
}

int with_environment(const NewProgram& target, Strings environment,
                     FunctionRef<int(Strings, bool)> run) {
  const char* list = find_variable(preload_variable, environment);
  const std::string_view library = our_path_in(list == nullptr ? "" : list);
  if ((library.empty() && !shared_store.is_open()) || target.path == nullptr)
    return run(environment, false);
  Preloading preloading = target.search == NewProgram::in_path
                              ? crash::predict_preloading_of_command(target.path)
                              : crash::predict_preloading(target.folder, target.path);
  if (preloading == Preloading::works && is_out_of_reach(library))
    preloading = Preloading::cannot_reach_library;
  if (shared_store.is_open()) note_new_program(target.path, preloading, environment);
  if (library.empty()) return run(environment, false);
  const auto run_with = [&](Strings changed) {
    return run(changed, preloading == Preloading::works);
  };
  if (crash::makes_loader_complain(preloading)) return without_us(environment, list, run_with);
  return sys::is_call_allowed == nullptr ? run_with(environment) : with_bans(environment, run_with);
}

void prepare_environment_for_shell() {
  const int error = errno;
  with_environment({"/bin/sh"}, environ, [](Strings changed, bool /*has_handler*/) {
    for (const char* name : {preload_variable.data(), crash::avoided_calls_variable}) {
      const char* wanted = find_variable(name, changed);
      const char* current = find_variable(name);
      if (wanted == nullptr && current != nullptr) unsetenv(name);
      if (wanted != nullptr && (current == nullptr || std::strcmp(wanted, current) != 0))
        setenv(name, wanted, 1);
    }
    return 0;
  });
  errno = error;
}

}  // namespace unspool::preload
