#pragma once

#include <span>
#include <string_view>

#include "base/result.hpp"
#include "elf/build_id.hpp"

namespace unspool::symbolize {

/// What a front end adds to the search for files. Any thread that uses the symbolizer may call it.
class SearchHooks {
 public:
  enum class FileKind : uint8_t { debug_file, executable };

  /// The last resort for a file: its path, which is terminated and stays valid, or nothing.
  virtual std::string_view find(FileKind kind, const elf::BuildId& build_id) = 0;

  /// Reports a file that was refused or is damaged. The same report may come more than once.
  virtual void warn(std::string_view path, const Error& cause) = 0;

 protected:
  ~SearchHooks() = default;
};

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
};

}  // namespace unspool::symbolize
