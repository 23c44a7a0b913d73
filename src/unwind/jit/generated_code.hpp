#pragma once

#include "process/process.hpp"
#include "unwind/jit/debugger_list.hpp"
#include "unwind/jit/libgcc_frames.hpp"
#include "unwind/jit/registration_index.hpp"
#include "unwind/tables/file_tables.hpp"

namespace unspool::unwind {

/// All that a process's JITs have said about their code: to debuggers, to libgcc and to libunwind.
/// Signal-safe if the process is; for one thread at a time.
class GeneratedCode {
 public:
  /// Of all objects that are copied for one report.
  static constexpr uint64_t max_copied_size = uint64_t{1} << 30;
  /// Of each kind of variable that `find_sources` looks for.
  static constexpr size_t max_sources = 64;

  explicit GeneratedCode(process::Process& process)
      : process_(process), records_(process.memory()) {}

  /// Searches the symbols of every module for the JITs' lists, unless the modules are as they were
  /// the last time. Returns whether there has been a search that has found any.
  bool find_sources();
  /// Drops the modules, and reads the lists, so that a look-up need only do that if they change.
  void start_over();
  /// Must be called once the process has run.
  void distrust() {
    are_lists_current_ = false;
    ++round_;
  }

  /// Adds a module for the code at `address`, if that has an object or a name.
  void describe(Address address);
  /// Comes after `describe`.
  Status find_row(Address address, FoundRow& found);

  /// In order of address.
  std::span<const process::Module> modules() const { return modules_.span(); }

 private:
  struct RegistrationSource {
    Address list;
    RegistrationIndex index;
  };

  /// What goes with a module.
  struct Details {
    FileTables tables;
    /// Where the process has the object, and a hash of its start, before it was linked here.
    AddressRange object;
    uint64_t hash = 0;
    /// When that was last seen to hold.
    uint64_t round = 0;
  };

  void search_module(const elf::Image& file, const process::Module& module);
  /// Returns whether anything may have changed.
  bool update_lists();
  bool is_current(Details& details);
  bool add_object(Address address);
  void add_registered_name(Address address);
  void add_module(const process::Module& module, const Details& details);
  Status find_registered(Address address, RegistrationVisitor visit);

  process::Process& process_;
  CopiedRecords records_;
  std::optional<uint64_t> searched_modules_;
  PageVector<Address> descriptors_;
  PageVector<AddressRange> libgcc_variables_;
  /// A library and a copy that is linked into the program.
  RegistrationSource registrations_[2]{};

  DebuggerList debugger_list_;
  LibgccFrames libgcc_frames_;
  bool are_lists_current_ = false;

  ScopedArena arena_;
  uint64_t copied_size_ = 0;
  PageVector<process::Module> modules_;
  /// By the index of the module.
  PageVector<Details> details_;
  uint64_t round_ = 0;
};

}  // namespace unspool::unwind
