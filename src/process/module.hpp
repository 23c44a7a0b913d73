#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/file_time.hpp"
#include "elf/build_id.hpp"

namespace unspool::process {

/// A program or library as it is loaded in this process, another one, a core or a saved report.
struct Module {
  /// Values of `process` other than a process ID.
  static constexpr int no_process = 0;
  static constexpr int this_process = -1;

  AddressRange range;
  /// Address in the process minus address in the file.
  uint64_t bias = 0;
  /// As the process knows it, so it may be relative, or name another file by now.
  std::string_view path;
  elf::BuildId build_id;
  /// Where the bytes of `build_id` are loaded; 0 if unknown.
  Address build_id_address = 0;
  /// The whole ELF image, for a module that has no file: the vDSO.
  Bytes image;
  /// Of the file that `image` is, if it is one that stands in for the module's own.
  FileTime image_modified;
  /// Of generated code that has no image: the name that its JIT has given it.
  std::string_view function;
  /// The live process whose /proc entries lead to the mapped file.
  int process = no_process;
  /// Whether it is known never to be unloaded, so that what is learnt about its addresses stays
  /// true.
  bool permanent = false;

  FileAddress to_file(Address address) const { return address - bias; }
};

/// The loader and /proc each have their name for it.
constexpr bool is_path_of_vdso(std::string_view path) {
  return path.starts_with("linux-vdso.") || path == "[vdso]";
}

/// How the path starts of a module that stands for code from a JIT.
inline constexpr std::string_view generated_code_path = "[jit";

/// Bounds the search for a module that has others in its gaps.
inline constexpr size_t max_modules_in_gaps = 256;

/// How many of these modules, which are in order, start at or below `address`. Signal-safe.
size_t count_modules_up_to(std::span<const Module> modules, Address address);

/// The index of the module at `address`, among modules in order of their first address. One may lie
/// in a gap between the segments of another, and then has its addresses to itself. Signal-safe.
std::optional<size_t> index_of_module_at(std::span<const Module> modules, Address address);

}  // namespace unspool::process
