#pragma once

#include "process/local/local_modules.hpp"
#include "symbolize/call.hpp"

// The symbolizer that all of this process shares. Addresses are looked up as given: subtract 1
// from a return address. What a visitor gets is valid during its call only. Everything here is
// lock-free, thread-safe and signal-safe and needs about 3 KiB of stack, on which visitors run.
// An address in a module costs system calls the first time, and if the module can be unloaded, the
// first time after any library has been loaded or unloaded.

namespace unspool::symbolize::this_process {

/// The module that an address lies in; empty and 0 if there is none.
struct Place {
  /// Terminated.
  std::string_view module_path = "";
  /// Where the module's first byte is mapped.
  Address module_start = 0;
  uint64_t bias = 0;
  bool is_program = false;
  /// Null if there is none.
  const process::Module* module = nullptr;
};

/// Calls `visit` once, with at least one call, innermost first.
void calls_at(Address address, FunctionRef<void(const Place&, std::span<const Call>)> visit);

/// Calls `visit` once, with an empty name if no symbol covers the address. Reads no DWARF.
void symbol_at(Address address, FunctionRef<void(const Place&, const Symbol&)> visit);

/// `symbol_at` for a frame that is live, and so keeps its module loaded. Faster in a plugin
/// that has not been seen yet.
void symbol_of_frame(Address address, FunctionRef<void(const Place&, const Symbol&)> visit);

/// For a library that never shows a demangled name, before its first look-up: spares it that work.
/// Each library has its own copy of all this.
void leave_names_mangled();

/// Forgets everything and unmaps the files. Returns false if a look-up is under way, in which case
/// the memory is left for the next call to free.
bool release();

}  // namespace unspool::symbolize::this_process
