#include "unwind/tables/module_tables.hpp"

namespace unspool::unwind {

const FileTables& ModuleTables::of_module(size_t index) {
  static constexpr FileTables none;
  Arena& arena = modules_.arena();
  if (tables_.empty()) {
    tables_ = arena.array<std::optional<FileTables>>(modules_.modules().size()).value_or({});
  }
  if (index >= tables_.size()) return none;
  if (!tables_[index]) {
    const Result<elf::Image> file = modules_.file(index);
    tables_[index] = file ? FileTables::load(*file, arena).value_or(none) : none;
  }
  return *tables_[index];
}

bool ModuleTables::is_module_code(Address address) {
  const std::optional<size_t> index = modules_.index_at(address);
  if (!index) return false;
  const FileAddress place = modules_.modules()[*index].to_file(address);
  const Result<elf::Image> file = modules_.file(*index);
  // Without the file, a frame is far more likely to be in code.
  return !file || file->segment_at(place).value_or(elf::Segment()).holds_code();
}

Status ModuleTables::find_row(Address address, FoundRow& found) {
  const std::optional<size_t> index = modules_.index_at(address);
  if (!index) return dwarf::no_fde;
  const uint64_t bias = modules_.modules()[*index].bias;
  UNSPOOL_TRY(fde, of_module(*index).find(address - bias));
  found.lifetime = Lifetime::permanent;
  return found.assign(fde, address, bias);
}

}  // namespace unspool::unwind
