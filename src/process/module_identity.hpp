#pragma once

#include "elf/image.hpp"
#include "process/memory.hpp"
#include "process/module.hpp"

// The one answer to "is this the same module?". An address does not tell, since another library can
// take the place of one that was closed, and a path does not, since files get replaced. So a build
// ID decides. Only without one do the place, the path and the file's stamp or headers stand in.
// Thread-safe and signal-safe, if the memory is.

namespace unspool::process {

/// Changes when another file takes the path, or the file is written. 0 if there is none.
uint64_t stamp_of(const char* path);

/// A number that two modules share only if their files have the same contents, wherever those are.
/// Makes a system call only for a plugin of this process that has no build ID.
uint64_t identity_of_file(const Module& module);

/// One that also tells their paths apart, and without a build ID their places.
uint64_t identity_of(const Module& module);

/// Whether both describe one build, loaded at one place from one path.
inline bool is_same_module(const Module& one, const Module& other) {
  return one.range == other.range && one.build_id == other.build_id && one.path == other.path;
}

/// Whether the process, whose memory this is, still has the module there. False for a plugin of
/// this process that has no build ID, since finding out would take too much stack.
bool is_still_loaded(const Module& module, Memory& memory);

/// Whether `file` is the module's, as far as can be told. `memory` is the process's, or null.
bool is_file_of(const Module& module, const elf::Image& file, Memory* memory);

inline constexpr Error file_changed{ErrorKind::mismatch, "the file changed while it was open"};

/// Whether a file that is mapped here, and had this build ID then, can still be read as that file.
/// One that has been cut short would fault. Makes a system call.
bool is_intact(const elf::Image& file, const elf::BuildId& build_id);

}  // namespace unspool::process
