#pragma once

#include "process/file_mapping.hpp"

// The loader's own list of modules, in another process or a core. Thread-safe.

namespace unspool::process {

/// The public start of the loader's `struct link_map`.
struct LinkMapEntry {
  uint64_t bias;
  Address name;
  Address dynamic;
  Address next;
};

/// Visits the entries until `visit` fails. `program_dynamic` is the program's dynamic section.
Status for_each_link_map_entry(Memory& memory, AddressRange program_dynamic,
                               FunctionRef<Status(const LinkMapEntry&)> visit);

/// Where the kernel has put the program.
struct ProgramPlace {
  /// AT_PHDR.
  Address headers;
  /// Is used only if none of its mappings is left.
  std::string_view path;
  /// Where it runs, if that is known.
  std::string_view folder;
};

/// x86 has it at the very top, above all that a process can map.
constexpr bool is_vsyscall_page(Address code) { return code > INT64_MAX; }

/// Whether `code`, which is executable, may be a copy that has taken the place of a module's: it is
/// anonymous, or in a file that has no name, as huge pages are.
bool may_be_moved_code(Address code, Address vdso, std::span<const FileMapping> mappings);

/// Adds the modules whose first page has been moved in that way, so that the mappings do not show
/// them. It must come before `add_mapped_modules`.
Status add_moved_modules(const ProgramPlace& program, std::span<const FileMapping> mappings,
                         int process, ModuleSet& modules);

}  // namespace unspool::process
