#pragma once

#include <fcntl.h>

#include "base/function_ref.hpp"

// The environment of a program that this one starts. It must not be asked to preload us if it
// cannot, and must be told of the calls that a sandbox forbids.

namespace unspool::preload {

using Strings = char* const*;

/// The program that is to be started, as the `exec` functions name it.
struct NewProgram {
  enum Search : bool { as_it_is, in_path };

  const char* path;
  Search search = as_it_is;
  int folder = AT_FDCWD;
};

/// Whether the environment has the loader preload us. Thread-safe and signal-safe.
bool asks_for_us(Strings environment);

/// Calls `run` with the environment that the new program is to have, and with whether it will have
/// the handler. Thread-safe and signal-safe; it changes only its stack, as a vfork child must.
int with_environment(const NewProgram& target, Strings environment,
                     FunctionRef<int(Strings, bool)> run);

/// Does the same for the shell of `system` and `popen`. They take the process's own environment, so
/// this changes that, if it has to. It is as safe as `setenv` then.
void prepare_environment_for_shell();

}  // namespace unspool::preload
