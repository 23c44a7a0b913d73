#include "unwind/tables/report_tables.hpp"

#include "process/module_identity.hpp"

namespace unspool::unwind {
namespace {

/// Linux maps nothing below this, so a call through a null pointer need not start a search.
constexpr Address lowest_code = 0x10000;

bool is_live(const process::Process& process) { return process.proc_id() > 0; }

}  // namespace

const FileTables* ReportTables::debug_tables_of(const process::Module& module) {
  const uint64_t identity = identity_of(module);
  if (const FileTables* known = debug_tables_.find(identity); known != nullptr || is_hurried_)
    return known;
  const Result<elf::Image> file = find_debug_file_(module);
  const FileTables tables =
      file ? FileTables::load_sections(*file, arena_).value_or({}) : FileTables();
  FileTables* kept = debug_tables_.at(arena_, identity);
  if (kept != nullptr) *kept = tables;
  return kept;
}

Status ReportTables::find_debug_row(Address address, FoundRow& found) {
  const std::optional<size_t> index = process_.modules().index_at(address);
  if (!index) return dwarf::no_fde;
  const process::Module& module = process_.modules().modules()[*index];
  const FileTables* tables = debug_tables_of(module);
  if (tables == nullptr) {
    if (missed_.empty() || missed_.back() != address) static_cast<void>(missed_.push_back(address));
    return dwarf::no_fde;
  }
  const Result<dwarf::Fde> fde = tables->find(module.to_file(address));
  if (!fde) return dwarf::no_fde;
  found.lifetime = Lifetime::permanent;
  return found.assign(*fde, address, module.bias);
}

bool ReportTables::catch_up() {
  is_hurried_ = false;
  const PageVector<Address> missed = std::exchange(missed_, {});
  bool has_found = std::exchange(has_met_generated_code_, false) && generated_.find_sources();
  FoundRow found;
  for (const Address address : missed)
    has_found |= static_cast<bool>(find_debug_row(address, found));
  return has_found;
}

Status ReportTables::find_row(Address address, FoundRow& found) {
  Status status = usual_.find_row(address, found);
  if ((status && found.lifetime == Lifetime::permanent) || address < lowest_code) return status;
  if (usual_.is_module_code(address))
    return is_not_found(status) ? find_debug_row(address, found) : status;

  if (!std::exchange(has_met_generated_code_, true) && !is_hurried_) generated_.find_sources();
  generated_.describe(address);
  if (!is_not_found(status)) return status;
  status = generated_.find_row(address, found);
  found.lifetime = is_live(process_) ? Lifetime::this_step : Lifetime::permanent;
  return status;
}

Lifetime ReportTables::lifetime_without_row(Address address) {
  return missed_.empty() ? usual_.lifetime_without_row(address) : Lifetime::this_step;
}

}  // namespace unspool::unwind
