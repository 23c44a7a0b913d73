#pragma once

#include "crash/program_file.hpp"
#include "sampling/store.hpp"

// This process's hold on the store of `unspool profile`. It keeps a mapping, and no descriptor.

namespace unspool::preload {

/// Not open unless the process is being profiled.
inline constinit sampling::Store shared_store;

/// Opens it, if the environment names one. To be called once.
void open_shared_store();

/// Tells the reader if a program that is about to be started will have no samples, and why.
/// Thread-safe and signal-safe.
void note_new_program(std::string_view name, crash::Preloading preloading,
                      char* const* environment);

}  // namespace unspool::preload
