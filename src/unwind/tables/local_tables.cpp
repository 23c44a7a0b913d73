#include "unwind/tables/local_tables.hpp"

#include <cerrno>

#include "arch/private_stack.hpp"
#include "base/atomic_list.hpp"
#include "base/counts.hpp"
#include "base/system.hpp"
#include "process/module_file.hpp"
#include "process/module_identity.hpp"
#include "unwind/jit/code_registry.hpp"
#include "unwind/tables/file_tables.hpp"
#include "unwind/tables/local_rules.hpp"

namespace unspool::unwind {
namespace {

using process::LocalModule;

constinit std::atomic<UnwindTables*> fallback_tables{nullptr};

/// Counts as not found, but may pass.
constexpr Error short_of_resources{ErrorKind::not_found, dwarf::no_fde.message, ENOMEM};

/// Tables that had to be read from a module's file.
struct FileRecord {
  uint64_t identity;
  FileTables tables;
};

constinit Arena arena;
constinit AtomicList<FileRecord> file_records;

const FileRecord* load_file_record(const LocalModule& module, uint64_t identity) {
  FileRecord record{identity};
  const Result<process::ModuleFile> file = process::open_module_file(module, arena);
  const Result<FileTables> tables = file ? FileTables::load(file->image, arena) : file.error();
  // A shortage may pass; any other failure is remembered, so that it is not paid for in each walk.
  if (!tables && is_transient(tables.error())) return nullptr;
  record.tables = tables.value_or({});
  return file_records.add(arena, record);
}

Result<dwarf::Fde> find_fde_in_file(const LocalModule& module, Address address) {
  const uint64_t identity = identity_of_file(module);
  const FileRecord* record =
      file_records.find([&](const FileRecord& known) { return known.identity == identity; });
  if (record == nullptr) {
    constexpr size_t stack_size = size_t{256} << 10;
    static_cast<void>(arch::run_on_private_stack(
        stack_size, [&] { record = load_file_record(module, identity); }));
    if (record == nullptr) return short_of_resources;
  }
  UNSPOOL_TRY(fde, record->tables.find(module.to_file(address)));
  fde.range = {fde.range.start + module.bias, fde.range.end + module.bias};
  fde.instructions_address += module.bias;
  for (dwarf::EncodedPointer* pointer : {&fde.lsda, &fde.cie.personality}) {
    if (pointer->address != 0) pointer->address += module.bias;
  }
  return fde;
}

/// Not inlined, so that a second result takes no stack while the loaded tables are searched.
[[gnu::noinline]] void try_file(const LocalModule& module, Address address,
                                Result<dwarf::Fde>& fde) {
  fde = find_fde_in_file(module, address);
}

Lifetime lifetime_of_rules(Address address, const LocalModule* module, RuleSource source) {
  return admit_rules(address, module, source) ? Lifetime::while_confirmed : Lifetime::this_step;
}

[[gnu::noinline]] Status find_module_row(Address address, FoundRow& found) {
  UNSPOOL_TRY(module, process::find_local_module(address));
  UNSPOOL_TRY(fde, find_local_fde(module, address));
  found.lifetime = module.permanent
                       ? Lifetime::permanent
                       : lifetime_of_rules(address, &module, RuleSource::module_tables);
  return found.assign(fde, address);
}

}  // namespace

Result<dwarf::Fde> find_loaded_fde(const LocalModule& module, Address address) {
  const Address start = module.segment_address(PT_GNU_EH_FRAME);
  const Bytes segment = module.segment_at(start);
  if (start == 0 || segment.empty()) return dwarf::no_fde;
  const Bytes bytes = segment.subspan(start - to_address(segment.data()));
  UNSPOOL_TRY(header, dwarf::parse_eh_frame_header(bytes, start));
  const Bytes records = module.segment_at(header.eh_frame_address);
  UNSPOOL_TRY(index,
              dwarf::FdeIndex::from_header({records, to_address(records.data())}, bytes, start));
  return index.find(address);
}

Result<dwarf::Fde> find_local_fde(const LocalModule& module, Address address) {
  Result<dwarf::Fde> fde = find_loaded_fde(module, address);
  if (!fde && fde.error().kind == ErrorKind::not_found) try_file(module, address, fde);
  return fde;
}

void set_fallback_tables(UnwindTables* tables) {
  if (fallback_tables.exchange(tables) != tables) forget_unloadable_rules();
}

Status LocalTables::find_row(Address address, FoundRow& found) {
  ++counts.rule_misses;
  version_ = CodeRegistry::local_version();
  const Status status = find_module_row(address, found);
  if (status) return status;
  // Failing to learn about modules, say without /proc, is no fault of the tables.
  const ErrorKind kind = status.error().kind;
  if (kind != ErrorKind::not_found && kind != ErrorKind::system && kind != ErrorKind::no_memory)
    return status;
  if (const Status announced = find_registered_row(address, found); !is_not_found(announced)) {
    if (announced) found.lifetime = lifetime_of_rules(address, nullptr, RuleSource::registration);
    return announced;
  }
  UnwindTables* registered = fallback_tables.load(std::memory_order_acquire);
  if (registered == nullptr) return dwarf::no_fde;
  UNSPOOL_CHECK(registered->find_row(address, found));
  found.lifetime = Lifetime::this_step;
  return {};
}

Lifetime LocalTables::lifetime_without_row(Address address) {
  const Result<LocalModule> module = process::find_local_module(address);
  if (!module) {
    const bool is_lasting = module.error().kind == ErrorKind::not_found && !fallback_tables;
    return is_lasting ? lifetime_of_rules(address, nullptr, RuleSource::guess)
                      : Lifetime::this_step;
  }
  const Result<dwarf::Fde> fde = find_local_fde(*module, address);
  const bool is_lasting = !fde && fde.error().code != short_of_resources.code;
  return is_lasting ? lifetime_of_rules(address, &*module, RuleSource::guess) : Lifetime::this_step;
}

void LocalTables::cache(RuleCache& rules, RuleCache::Key key, uint32_t value) {
  rules.insert(key, value);
  if ((value & RuleCache::needs_confirming_bit) == 0) return;
  // Another thread may have followed a change to this code before the rule was there to erase.
  // Adding nothing serves as a fence, in a way that ThreadSanitizer supports.
  rule_generation.fetch_add(0);
  if (CodeRegistry::local_version() != version_) rules.erase({key.value, key.value + 1});
}

bool LocalTables::confirm_another(Address address) {
  std::swap(confirmed_, confirmed_before_);
  if (!confirmed_.contains(address)) confirmed_ = confirm_rules(address);
  return confirmed_.contains(address);
}

}  // namespace unspool::unwind
