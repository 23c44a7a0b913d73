#pragma once

#include "symbolize/index/index_file.hpp"

namespace unspool::symbolize {

inline constexpr Error no_index{ErrorKind::not_found, "no index"};

/// Finds the files that belong to one program or library, where distributions and build systems
/// put them. A file from another build is refused with a warning. Thread-safe and signal-safe.
class DebugFileSearch {
 public:
  DebugFileSearch() = default;
  /// `binary` may have an empty image if only its path and build ID are known. `root` goes before
  /// the absolute paths of the system that it belongs to.
  DebugFileSearch(Context& context, const ElfFile& binary, std::string_view root)
      : context_(&context), binary_(&binary), root_(root) {}

  Context& context() const { return *context_; }

  /// The separate file that has the binary's debug information, by build ID or .gnu_debuglink.
  Result<ElfFile> debug_file(bool may_download) const;
  /// The binary's index: in its .gsym section, beside it, or by build ID.
  Result<IndexFile> index() const;
  /// The binary itself, from the hooks.
  Result<ElfFile> executable() const;
  /// The file into which dwz has moved part of `debug`'s information, if there is one.
  Result<ElfFile> supplement(const ElfFile& debug) const;
  /// The .dwp file, which bundles the .dwo files of a build with `-gsplit-dwarf`.
  Result<ElfFile> package(const ElfFile& debug) const;
  /// Offers `take` each candidate for a unit's .dwo file, until it succeeds.
  Status split_file(std::string_view directory, std::string_view name,
                    FunctionRef<Status(const ElfFile&)> take) const;

 private:
  template <class File>
  class Attempts;

  Result<IndexFile> index_file(IndexFile::Check check) const;

  Context* context_ = nullptr;
  const ElfFile* binary_ = nullptr;
  std::string_view root_;
};

/// Whether a file has DWARF of its own.
bool has_debug_information(const elf::Image& image);

}  // namespace unspool::symbolize
