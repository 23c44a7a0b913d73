#include "unwind/tables/process_tables.hpp"

#include <algorithm>

namespace unspool::unwind {

const FileTables& ProcessTables::of_module(size_t index) {
  static constexpr FileTables none;
  process::ModuleSet& modules = process_.modules();
  const Result<elf::Image> file = modules.file(index);
  if (!file) return none;
  const Address start = modules.modules()[index].range.start;
  const Entry* entry = std::ranges::lower_bound(entries_, start, {}, &Entry::module_start);
  if (entry != entries_.end() && entry->module_start == start) return *entry->tables;

  Arena& arena = modules.arena_of(index);
  const FileTables* tables =
      arena.create<FileTables>(FileTables::load(*file, arena).value_or(none));
  const auto position = static_cast<size_t>(entry - entries_.begin());
  return tables != nullptr && entries_.insert(position, {start, tables}) ? *tables : none;
}

void ProcessTables::forget(AddressRange range) {
  const auto position_of = [this](Address address) {
    return static_cast<size_t>(
        std::ranges::lower_bound(entries_, address, {}, &Entry::module_start) - entries_.begin());
  };
  entries_.erase(position_of(range.start), position_of(range.end));
  registration_list_.reset();
  registrations_ = {};
}

Address ProcessTables::registration_list() {
  if (!registration_list_) registration_list_ = process_.find_registration_list();
  return *registration_list_;
}

bool ProcessTables::is_module_code(Address address) {
  process::ModuleSet& modules = process_.modules();
  const std::optional<size_t> index = modules.index_at(address);
  if (!index) return false;
  const FileAddress place = modules.modules()[*index].to_file(address);
  const Result<elf::Image> file = modules.file(*index);
  // Without the file, a frame is far more likely to be in code.
  return !file || file->segment_at(place).value_or(elf::Segment()).holds_code();
}

Lifetime ProcessTables::lifetime_without_row(Address address) {
  process::ModuleSet& modules = process_.modules();
  const std::optional<size_t> index = modules.index_at(address);
  return index && modules.file(*index) && is_module_code(address) ? Lifetime::permanent
                                                                  : Lifetime::this_step;
}

Status ProcessTables::find_module_row(Address address, FoundRow& found) {
  const std::optional<size_t> index = process_.modules().index_at(address);
  if (!index) return dwarf::no_fde;
  const uint64_t bias = process_.modules().modules()[*index].bias;
  UNSPOOL_TRY(fde, of_module(*index).find(address - bias));
  found.lifetime = Lifetime::permanent;
  return found.assign(fde, address, bias);
}

Status ProcessTables::find_registered_row(Address address, FoundRow& found) {
  if (registration_list() == 0) return dwarf::no_fde;
  const Status status = registrations_.find(
      records_.memory(), registration_list(), address, [&](const Registration& code) {
        return code.find_row(process_.architecture(), records_, address, found);
      });
  // A core may lack the tables, and a guess is then better than nothing.
  return !status && status.error().kind == ErrorKind::unreadable ? dwarf::no_fde : status;
}

Status ProcessTables::find_row(Address address, FoundRow& found) {
  ++searches_;
  const Status status = find_module_row(address, found);
  return is_not_found(status) ? find_registered_row(address, found) : status;
}

}  // namespace unspool::unwind
