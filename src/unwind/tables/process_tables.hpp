#pragma once

#include "process/process.hpp"
#include "unwind/jit/registration_index.hpp"
#include "unwind/tables/file_tables.hpp"
#include "unwind/tables/tables.hpp"

namespace unspool::unwind {

/// The unwind tables of any process but this one: those in its modules' files, read on first need,
/// and those that a JIT has registered. For one thread at a time.
class ProcessTables final : public UnwindTables {
 public:
  /// `memory` is the process's, or a filter in front of that.
  ProcessTables(process::Process& process, process::Memory& memory)
      : process_(process), records_(memory) {}

  Status find_row(Address address, FoundRow& found) override;
  bool is_module_code(Address address) override;
  Lifetime lifetime_without_row(Address address) override;

  /// The tables of one module, in file addresses; empty if they cannot be had.
  const FileTables& of_module(size_t index);

  /// `Process::find_registration_list`, which is asked only once.
  Address registration_list();

  /// Must be called when the module that starts in `range` is added, removed or given another file.
  void forget(AddressRange range);

  /// How often `find_row` has been called.
  uint64_t searches() const { return searches_; }

 private:
  struct Entry {
    Address module_start;
    const FileTables* tables;
  };

  Status find_module_row(Address address, FoundRow& found);
  Status find_registered_row(Address address, FoundRow& found);

  process::Process& process_;
  /// In order of address.
  PageVector<Entry> entries_;
  std::optional<Address> registration_list_;
  RegistrationIndex registrations_;
  CopiedRecords records_;
  uint64_t searches_ = 0;
};

}  // namespace unspool::unwind
