#pragma once

#include <string_view>

#include "base/arena.hpp"
#include "base/result.hpp"
#include "elf/image.hpp"
#include "process/module.hpp"

namespace unspool::process {

struct ModuleFile {
  elf::Image image;
  /// Where the process has the file, absolute if that is known: debug links are relative to it.
  std::string_view path;
  /// What to put before the process's absolute paths to reach them from here; often empty.
  std::string_view root;
  FileTime modified;
};

/// Maps the file behind a module, for as long as `arena` lives. For a live process it tries the
/// path under the process's root, the mapping itself, so that deleted files work, and the path
/// under our root; otherwise the path under `sysroot`. A file with another build ID is never
/// returned: that gives `ErrorKind::mismatch`. Thread-safe and signal-safe.
Result<ModuleFile> open_module_file(const Module& module, Arena& arena,
                                    std::string_view sysroot = {});

/// The kernel's name for the file that is mapped where a live process has the first segment of
/// `headers`, with its mark if it is deleted. Nothing if no mapping has just that segment's bounds.
/// It takes no search of the mappings. Thread-safe and signal-safe.
std::optional<std::string_view> read_mapped_path(const Module& module, const elf::Image& headers,
                                                 std::span<char> buffer);

}  // namespace unspool::process
