#pragma once

#include "process/module_set.hpp"
#include "unwind/tables/file_tables.hpp"
#include "unwind/tables/tables.hpp"

namespace unspool::unwind {

/// The unwind tables of another process or a core, read from its modules' files on first need.
/// The set must be complete before the first call. For one thread at a time.
class ModuleTables final : public UnwindTables {
 public:
  explicit ModuleTables(process::ModuleSet& modules) : modules_(modules) {}

  Status find_row(Address address, FoundRow& found) override;
  bool is_module_code(Address address) override;

  /// The tables of one module of the set, in file addresses; empty if they cannot be had.
  const FileTables& of_module(size_t index);

 private:
  process::ModuleSet& modules_;
  std::span<std::optional<FileTables>> tables_;
};

}  // namespace unspool::unwind
