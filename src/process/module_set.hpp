#pragma once

#include <optional>

#include "base/arena.hpp"
#include "base/function_ref.hpp"
#include "base/page_vector.hpp"
#include "elf/image.hpp"
#include "process/memory.hpp"
#include "process/module.hpp"

namespace unspool::process {

/// A front end's way to find a program or library that is not where the process had it.
class FileFinder {
 public:
  /// A terminated path that stays valid until the next call; empty if there is none.
  virtual std::string_view find(const elf::BuildId& build_id) = 0;

 protected:
  ~FileFinder() = default;
};

/// Where the files of modules are. All of it is borrowed.
struct FileSources {
  /// Put before the paths of modules that belong to no live process.
  std::string_view sysroot;
  FileFinder* finder = nullptr;
};

inline constexpr Error other_build{ErrorKind::mismatch, "the file is from another build"};

/// The modules of a process, with their files, which are opened on first need. Signal-safe;
/// for one thread at a time.
class ModuleSet {
 public:
  static constexpr size_t max_modules = 16384;

  /// `memory` is the process's, and stands in for files that are lost.
  explicit ModuleSet(Memory& memory, const FileSources& sources = {})
      : memory_(memory), sources_(sources) {}

  /// Copies the path. A range that ends in the next module is cut short. Moves the indexes of
  /// the modules above it. `refusal` says why the file at the module's path must not be used.
  Status add(Module module, Status refusal = {});

  /// Adds one whose file is open already. It and the module's path are in `storage`, which also
  /// takes what is read from the file later, and must last until the module is removed.
  Status add_open(const Module& module, const elf::Image& image, Arena& storage);
  void remove(size_t index);

  /// Has `file` check, once more for each, that the files from `add_open` are intact.
  void distrust_open_files() { ++round_; }

  /// Forgets all modules, and unmaps their files.
  void clear();

  /// In order of address.
  std::span<const Module> modules() const { return modules_.span(); }
  std::optional<size_t> index_at(Address address) const;

  /// The module's own file, else one with its build ID, else what the process's memory holds of it.
  /// A stand-in also becomes the module's `image`, so that the symbolizer reads the same bytes.
  Result<elf::Image> file(size_t index);

  /// Why `file` found no file for the module; success if it did, or has not been asked.
  Status file_problem(size_t index) const { return files_[index].problem; }

  /// Whether `file` has been asked about the module.
  bool is_used(size_t index) const { return files_[index].searched; }

  /// Makes the file at `path` the module's, unless their build IDs differ.
  Status use_file(size_t index, const char* path);

  /// Visits the module's file, or an empty image. One that no walk has needed is not kept, since a
  /// crash may be short of address space.
  void with_file(size_t index, FunctionRef<void(const elf::Image&)> visit);

  /// Visits what the module's symbol tables define, with its place in the process, until `visit`
  /// returns false.
  void for_each_symbol(size_t index, FunctionRef<bool(std::string_view name, AddressRange)> visit);

  /// Copies from the read-only segments of a module's file, and returns how much.
  size_t read_file(Address address, std::span<uint8_t> out);

  Memory& memory() { return memory_; }
  const FileSources& sources() const { return sources_; }
  /// Lasts until `clear`.
  Arena& arena() { return arena_; }
  /// Lasts as long as that module.
  Arena& arena_of(size_t index) {
    return files_[index].storage != nullptr ? *files_[index].storage : arena_;
  }

 private:
  struct File {
    bool searched = false;
    Status problem;
    elf::Image image;
    /// These two are for a module from `add_open`.
    Arena* storage = nullptr;
    uint64_t checked_in_round = 0;
  };

  Status insert(const Module& module, const File& file);
  void search(size_t index);
  Result<elf::Image> open_own_file(const Module& module, Arena& arena);

  Memory& memory_;
  FileSources sources_;
  ScopedArena arena_;
  PageVector<Module> modules_;
  PageVector<File> files_;
  uint64_t round_ = 0;
};

}  // namespace unspool::process
