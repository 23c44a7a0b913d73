#include "process/module_set.hpp"

#include <algorithm>

#include "elf/symbols.hpp"
#include "process/image_in_memory.hpp"
#include "process/module_file.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

/// Stands in for a refused file that no build ID would keep the symbolizer from reading.
constexpr uint8_t empty_image[sizeof(Elf64_Ehdr)] = {ELFMAG0, ELFMAG1,    ELFMAG2,
                                                     ELFMAG3, ELFCLASS64, ELFDATA2LSB};

}  // namespace

Status ModuleSet::add(Module module, Status refusal) {
  const size_t below = count_modules_up_to(modules(), module.range.start);
  const bool is_taken = below > 0 && modules_[below - 1].range.start == module.range.start;
  if (module.range.empty() || is_taken) return {};
  // Even without its path, a module's build ID lets its frames be named.
  module.path = arena_.copy(module.path).value_or("");
  return insert(module, {.problem = refusal});
}

Status ModuleSet::add_open(const Module& module, const elf::Image& image, Arena& storage) {
  return insert(module, {.searched = true, .image = image, .storage = &storage});
}

void ModuleSet::remove(size_t index) {
  modules_.erase(index, index + 1);
  files_.erase(index, index + 1);
}

Status ModuleSet::insert(const Module& module, const File& file) {
  if (modules_.size() == max_modules)
    return Error{ErrorKind::too_large, "the process has more than 16,384 modules", E2BIG};
  const size_t index = count_modules_up_to(modules(), module.range.start);
  if (!modules_.reserve(modules_.size() + 1) || !files_.insert(index, file) ||
      !modules_.insert(index, module)) {
    return out_of_memory;
  }
  for (size_t next = std::max<size_t>(index, 1); next <= index + 1 && next < modules_.size();
       ++next) {
    Address& end = modules_[next - 1].range.end;
    if (end <= modules_[next].range.end) end = std::min(end, modules_[next].range.start);
  }
  return {};
}

void ModuleSet::clear() {
  modules_.clear();
  files_.clear();
  arena_.release();
}

std::optional<size_t> ModuleSet::index_at(Address address) const {
  return index_of_module_at(modules(), address);
}

Result<elf::Image> ModuleSet::file(size_t index) {
  File& file = files_[index];
  if (!std::exchange(file.searched, true)) search(index);
  if (file.storage != nullptr && std::exchange(file.checked_in_round, round_) != round_ &&
      !is_intact(file.image, modules_[index].build_id)) {
    file.image = {};
    file.problem = file_changed;
  }
  if (file.image.bytes().empty()) return file.problem.error();
  return file.image;
}

Result<elf::Image> ModuleSet::open_own_file(const Module& module, Arena& arena) {
  UNSPOOL_TRY(file, open_module_file(module, arena, sources_.sysroot));
  if (!is_file_of(module, file.image, &memory_)) return other_build;
  return file.image;
}

void ModuleSet::search(size_t index) {
  Module& module = modules_[index];
  File& file = files_[index];
  if (file.problem) {
    const Result<elf::Image> own = open_own_file(module, arena_);
    if (own) {
      file.image = *own;
      return;
    }
    file.problem = own.error();
  }
  if (sources_.finder != nullptr && !module.build_id.empty()) {
    const std::string_view path = sources_.finder->find(module.build_id);
    if (!path.empty() && use_file(index, path.data())) return;
  }
  if (const Result<Bytes> copy = copy_loaded_image(memory_, module, arena_)) {
    module.image = *copy;
    file.image = elf::Image::parse(*copy).value_or({});
  } else if (module.build_id.empty() && file.problem.error().kind == ErrorKind::mismatch) {
    module.image = empty_image;
  }
}

Status ModuleSet::use_file(size_t index, const char* path) {
  UNSPOOL_TRY(found,
              open_module_file({.path = path, .build_id = modules_[index].build_id}, arena_));
  modules_[index].image = found.image.bytes();
  modules_[index].image_modified = found.modified;
  files_[index] = {.searched = true, .image = found.image};
  return {};
}

void ModuleSet::with_file(size_t index, FunctionRef<void(const elf::Image&)> visit) {
  ScopedArena scratch;
  visit((is_used(index) ? file(index) : open_own_file(modules_[index], scratch)).value_or({}));
}

void ModuleSet::for_each_symbol(size_t index,
                                FunctionRef<bool(std::string_view, AddressRange)> visit) {
  with_file(index, [&](const elf::Image& image) {
    for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
      const elf::SymbolTable table = elf::SymbolTable::find(image, type).value_or({});
      for (size_t number = 0; number < table.size(); ++number) {
        const elf::SymbolEntry symbol = table[number];
        const Address start = modules_[index].bias + symbol.value;
        if (symbol.section != 0 && !visit(table.name(symbol), {start, start + symbol.size})) return;
      }
    }
  });
}

size_t ModuleSet::read_file(Address address, std::span<uint8_t> out) {
  const std::optional<size_t> index = index_at(address);
  if (!index || !file(*index) || !file_problem(*index)) return 0;
  const elf::Image& image = files_[*index].image;
  const FileAddress place = modules_[*index].to_file(address);
  if ((image.segment_at(place).value_or(elf::Segment()).flags & PF_W) != 0) return 0;
  const Bytes bytes = image.bytes_from(place);
  const size_t count = std::min(bytes.size(), out.size());
  std::copy_n(bytes.begin(), count, out.begin());
  return count;
}

}  // namespace unspool::process
