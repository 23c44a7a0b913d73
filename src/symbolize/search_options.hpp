#pragma once

#include <span>
#include <string_view>

#include "base/result.hpp"
#include "elf/build_id.hpp"

namespace unspool::symbolize {

/// What a front end adds to the search for files. Any thread that uses the symbolizer may call it.
class SearchHooks {
 public:
  /// A local debug file is one that takes no download.
  enum class FileKind : uint8_t { debug_file, local_debug_file, executable, index };

  /// The last resort for a file: its path, which is terminated and stays valid, or nothing.
  virtual std::string_view find(FileKind kind, const elf::BuildId& build_id) = 0;

  /// Reports a file that was refused or is damaged. The same report may come more than once.
  virtual void warn(std::string_view path, const Error& cause) = 0;

 protected:
  ~SearchHooks() = default;
};

/// When a binary's index is asked and not its DWARF, which alone has columns, call sites and
/// variables. Unless it is `never`, an index that has lines also answers where the DWARF fails.
enum class IndexUse : uint8_t { always, unless_dwarf_is_quick, without_dwarf, never };

/// The choice of a report, which shows tail calls and values. One that shows local variables waits
/// for any DWARF.
constexpr IndexUse index_use_in_report(bool shows_locals) {
  return shows_locals ? IndexUse::without_dwarf : IndexUse::unless_dwarf_is_quick;
}

/// Where to look for files. All of it is borrowed for as long as the symbolizer lives.
struct SearchOptions {
  /// Searched before /usr/lib/debug, and laid out like it.
  std::span<const std::string_view> debug_folders;
  /// Put before the absolute paths of modules that belong to no live process.
  std::string_view sysroot;
  SearchHooks* hooks = nullptr;
  /// False leaves `Call::function` as the linker spells it, which is faster.
  bool demangle = true;
  /// Whether each module's `image` outlives the symbolizer, which otherwise copies it.
  bool borrows_images = false;
  /// Expands only the parts of compressed sections that look-ups need, which is slower if they need
  /// most. Only one thread at a time may then use the symbolizer.
  bool saves_memory = false;
  IndexUse index_use = IndexUse::always;
};

}  // namespace unspool::symbolize
