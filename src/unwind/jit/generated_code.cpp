#include "unwind/jit/generated_code.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/writer.hpp"
#include "elf/symbols.hpp"
#include "unwind/jit/loaded_object.hpp"

namespace unspool::unwind {
namespace {

constexpr std::string_view descriptor_name = "__jit_debug_descriptor";

/// The variables of libgcc_s that start as zero, which is under a page.
AddressRange find_zeroed_data(const elf::Image& file) {
  for (size_t index = 0; index < file.segment_count(); ++index) {
    const elf::Segment segment = file.segment(index);
    const uint64_t size = segment.memory_size - segment.file_size;
    if (segment.type == PT_LOAD && size != 0 && size <= 4 * sys::min_page_size)
      return {align_up(segment.address + segment.file_size, sizeof(Address)),
              segment.address + segment.memory_size};
  }
  return {};
}

/// Only the start, since a large object is seldom replaced, and too slow to read in a pause.
uint64_t hash_start(process::Memory& memory, AddressRange object) {
  constexpr uint64_t most_bytes = uint64_t{64} << 10;
  uint8_t buffer[8192];
  uint64_t hash = 0;
  for (uint64_t done = 0; done < std::min(object.size(), most_bytes); done += sizeof buffer) {
    const std::span part(buffer, std::min(object.size() - done, sizeof buffer));
    hash = mix(hash, part.first(memory.fetch(object.start + done, part)));
  }
  return hash;
}

template <class T>
void add_source(PageVector<T>& sources, const T& source) {
  if (sources.size() < GeneratedCode::max_sources && std::ranges::count(sources, source) == 0)
    static_cast<void>(sources.push_back(source));
}

}  // namespace

void GeneratedCode::search_module(const elf::Image& file, const process::Module& module) {
  elf::SymbolTable::find(file, SHT_DYNSYM)
      .value_or({})
      .for_each_named(descriptor_name, [&](const elf::SymbolEntry& symbol) {
        add_source(descriptors_, module.bias + symbol.value);
      });
  if (base_name(module.path).starts_with("libgcc_s")) {
    const AddressRange data = find_zeroed_data(file);
    return add_source(libgcc_variables_, {module.bias + data.start, module.bias + data.end});
  }
  const elf::SymbolTable all = elf::SymbolTable::find(file, SHT_SYMTAB).value_or({});
  for (size_t number = 0; number < all.size(); ++number) {
    const elf::SymbolEntry symbol = all[number];
    // All are this small, which saves reading most names.
    if (symbol.type != STT_OBJECT || symbol.section == 0 || symbol.size > 64) continue;
    const std::string_view name = all.name(symbol);
    const Address place = module.bias + symbol.value;
    if (name == descriptor_name) add_source(descriptors_, place);
    if (name == "_U_dyn_info_list" && place != registrations_[0].list)
      registrations_[1].list = place;
    if (name == "unseen_objects" || name == "seen_objects" || name == "registered_frames")
      add_source(libgcc_variables_, {place, place + sizeof(Address)});
  }
}

bool GeneratedCode::find_sources() {
  process::ModuleSet& modules = process_.modules();
  uint64_t hash = 0;
  for (const process::Module& module : modules.modules())
    hash = mix(hash ^ module.range.start, module.build_id.bytes());
  if (std::exchange(searched_modules_, hash) == hash) return false;
  descriptors_.clear();
  libgcc_variables_.clear();
  registrations_[0] = {process_.find_registration_list()};
  registrations_[1] = {};
  for (size_t index = 0; index < modules.modules().size(); ++index) {
    modules.with_file(
        index, [&](const elf::Image& file) { search_module(file, modules.modules()[index]); });
  }
  are_lists_current_ = false;
  return !descriptors_.empty() || !libgcc_variables_.empty() || registrations_[0].list != 0 ||
         registrations_[1].list != 0;
}

void GeneratedCode::start_over() {
  modules_.clear();
  details_.clear();
  arena_.release();
  copied_size_ = 0;
  debugger_list_.read(process_.memory(), descriptors_.span());
  libgcc_frames_.read(records_, libgcc_variables_.span());
  are_lists_current_ = true;
}

bool GeneratedCode::update_lists() {
  if (std::exchange(are_lists_current_, true)) return false;
  if (!debugger_list_.seems_current(process_.memory(), descriptors_.span()))
    debugger_list_.read(process_.memory(), descriptors_.span());
  libgcc_frames_.read(records_, libgcc_variables_.span());
  return true;
}

void GeneratedCode::add_module(const process::Module& module, const Details& details) {
  const size_t index = count_modules_up_to(modules(), module.range.start);
  if (modules_.size() < process::ModuleSet::max_modules && modules_.reserve(modules_.size() + 1) &&
      details_.insert(index, details)) {
    static_cast<void>(modules_.insert(index, module));
  }
}

bool GeneratedCode::is_current(Details& details) {
  if (std::exchange(details.round, round_) == round_) return true;
  return !details.object.empty() && hash_start(process_.memory(), details.object) == details.hash;
}

bool GeneratedCode::add_object(Address address) {
  const std::optional<DebuggerList::Item> item = debugger_list_.find(process_.memory(), address);
  if (!item || item->object.size() > max_copied_size - copied_size_) return false;
  copied_size_ += item->object.size();
  const uint64_t hash = hash_start(process_.memory(), item->object);
  const std::span<uint8_t> copy = arena_.array<uint8_t>(item->object.size()).value_or({});
  if (process_.memory().fetch(item->object.start, copy) != item->object.size()) return false;
  const Result<elf::Image> image = link_loaded_object(copy);
  if (!image) return false;
  // Other code may take these addresses, and must not be given this one's names.
  FixedString<32> path;
  path.text(process::generated_code_path).character(':').hex(mix(0, copy) >> 16, 12).character(']');
  add_module({.range = item->code,
              .path = arena_.copy(path.view()).value_or(""),
              .build_id = image->build_id(),
              .image = copy},
             {FileTables::load_sections(*image, arena_).value_or({}), item->object, hash, round_});
  return true;
}

Status GeneratedCode::find_registered(Address address, RegistrationVisitor visit) {
  for (RegistrationSource& source : registrations_) {
    if (source.list == 0) continue;
    const Status status = source.index.find(process_.memory(), source.list, address, visit);
    // A core may lack the tables.
    if (!is_not_found(status) && (status || status.error().kind != ErrorKind::unreadable))
      return status;
  }
  return dwarf::no_fde;
}

void GeneratedCode::add_registered_name(Address address) {
  static_cast<void>(find_registered(address, [&](const Registration& code) -> Status {
    // The name of a table is that of a whole library.
    if (code.format != Registration::Format::regions) return dwarf::no_fde;
    char buffer[4096];
    UNSPOOL_TRY(name, arena_.copy(process_.memory().read_text(code.name, buffer)));
    if (!name.empty())
      add_module({.range = code.range, .path = "[jit]", .function = name}, {.round = round_});
    return {};
  }));
}

void GeneratedCode::describe(Address address) {
  if (const std::optional<size_t> index = index_of_module_at(modules(), address)) {
    if (is_current(details_[*index])) return;
    modules_.erase(*index, *index + 1);
    details_.erase(*index, *index + 1);
  }
  if (add_object(address)) return;
  if (!descriptors_.empty() && update_lists() && add_object(address)) return;
  add_registered_name(address);
}

Status GeneratedCode::find_row(Address address, FoundRow& found) {
  Result<dwarf::Fde> fde = dwarf::no_fde;
  if (const std::optional<size_t> index = index_of_module_at(modules(), address))
    fde = details_[*index].tables.find(address);
  if (!fde) fde = libgcc_frames_.find(records_, address);
  if (!fde && update_lists()) fde = libgcc_frames_.find(records_, address);
  if (fde) return found.assign(*fde, address);
  return find_registered(address, [&](const Registration& code) {
    return code.find_row(process_.architecture(), records_, address, found);
  });
}

}  // namespace unspool::unwind
