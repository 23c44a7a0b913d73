#include "symbolize/binary.hpp"

#include "base/mapped_file.hpp"
#include "base/text.hpp"
#include "elf/compression.hpp"
#include "process/module_file.hpp"
#include "symbolize/names/coroutine_names.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::symbolize {
namespace {

/// Keeps the first failure that may go away, and lets the work go on with what there is.
template <class T>
bool succeeded(const Result<T>& result, Status& outcome) {
  if (!result && outcome && is_transient(result.error())) outcome = result.error();
  return static_cast<bool>(result);
}

}  // namespace

Status Binary::open(Context& context, const process::Module& module) {
  process::Module lasting = module;
  UNSPOOL_TRY(path, context.arena.copy(module.path));
  lasting.path = path;
  if (!module.image.empty() && !context.options.borrows_images) {
    UNSPOOL_TRY(image, context.arena.copy(module.image));
    lasting.image = image;
  }

  const auto found = process::open_module_file(lasting, context.arena, context.options.sysroot);
  if (found) {
    file_ = {found->image, found->path, found->path, found->image.build_id(), found->modified};
    file_.is_mapped = module.image.empty();
    return finish_opening(context, found->root);
  }
  if (found.error().kind == ErrorKind::mismatch) context.warn(path, found.error());
  if (module.build_id.empty() || is_transient(found.error())) return found.error();
  missing_ = found.error();
  file_ = {{}, path, path, module.build_id};
  return finish_opening(context, context.options.sysroot);
}

Status Binary::open(Context& context, const char* path) {
  const Result<ElfFile> file = ElfFile::open(
      path, context.arena, [](const elf::Image& image) { return image.section_table(); });
  if (!file) {
    const Result<MappedFile> other = MappedFile::open(path);
    const bool is_index = other && gsym::Index::is_recognized(other->bytes());
    return is_index ? open_index(context, path) : file.error();
  }
  file_ = *file;
  return finish_opening(context, context.options.sysroot);
}

Status Binary::finish_opening(Context& context, std::string_view root) {
  search_ = DebugFileSearch(context, file_, root);
  UNSPOOL_TRY(layout, elf::Layout::of(file_.image, context.arena));
  layout_ = layout;
  return {};
}

bool Binary::is_intact() const {
  const ElfFile* separate = separate_debug_file_.peek();
  DebugInfo* dwarf = debug_info_.peek();
  const IndexFile* indexed = index_.peek();
  return file_.is_intact() && (separate == nullptr || separate->is_intact()) &&
         (dwarf == nullptr || dwarf->has_intact_supplement()) &&
         (indexed == nullptr || indexed->is_intact());
}

Result<ElfFile*> Binary::separate_debug_file() {
  return separate_debug_file_.get(arena(), [this](ElfFile& result) -> Status {
    if (is_index_alone_) return no_debug_information;
    UNSPOOL_TRY(has_index, has_index_for_dwarf());
    Result<ElfFile> found = search_.debug_file(!has_index);
    if (!found && !missing_ && !is_transient(found.error())) {
      found = search_.executable();
      if (!found && !is_transient(found.error())) return missing_;
    }
    UNSPOOL_CHECK(found);
    result = *found;
    return {};
  });
}

Status Binary::open_dwarf(DebugInfo& result) {
  if (has_debug_information(file_.image)) return result.open(search_, file_);
  UNSPOOL_TRY(separate, separate_debug_file());
  if (has_debug_information(separate->image)) return result.open(search_, *separate);
  return no_debug_information;
}

Result<DebugInfo*> Binary::debug_info() {
  return debug_info_.get(arena(), [this](DebugInfo& result) -> Status {
    UNSPOOL_TRY(has_index, has_index_for_dwarf());
    if (has_index && options().index_use == IndexUse::always) return no_debug_information;
    UNSPOOL_CHECK(open_dwarf(result));
    return has_index && result.size_to_expand() > max_quick_size ? dwarf_is_slow : Status();
  });
}

Result<SymbolIndex*> Binary::own_symbols() {
  return own_symbols_.get(arena(),
                          [this](SymbolIndex& index) { return index.build(file_.image, arena()); });
}

Result<SymbolIndex*> Binary::stripped_symbols() {
  return stripped_symbols_.get(arena(), [this](SymbolIndex& index) -> Status {
    const Result<ElfFile*> separate = separate_debug_file();
    if (separate) return index.build((*separate)->image, arena());
    const auto section = file_.image.find_section(".gnu_debugdata");
    if (!section || is_transient(separate.error())) return separate.error();

    // MiniDebugInfo: an ELF file with only the symbols that .dynsym lacks.
    const auto build = [&]() -> Status {
      UNSPOOL_TRY(stream, file_.image.contents(*section));
      UNSPOOL_TRY(bytes, elf::expand_xz(stream, arena()));
      UNSPOOL_TRY(image, elf::Image::parse(bytes));
      return index.build(image, arena());
    };
    const Status status = build();
    if (!status) search_.context().warn(file_.path, status.error());
    return status;
  });
}

Result<const elf::SymbolTable*> Binary::exports() {
  UNSPOOL_TRY(table, exports_.get(arena(), [this](elf::SymbolTable& result) {
    result = elf::SymbolTable::find(file_.image, SHT_DYNSYM).value_or({});
    return Status();
  }));
  return table;
}

Result<dwarf::Fde> Binary::frame_description(FileAddress address) {
  UNSPOOL_CHECK(missing_);
  UNSPOOL_TRY(tables, frame_tables_.get(arena(), [this](unwind::FileTables& result) -> Status {
    UNSPOOL_TRY(loaded, unwind::FileTables::load(file_.image, arena()));
    result = loaded;
    return {};
  }));
  return tables->find(address);
}

bool Binary::imports(std::string_view name) {
  const auto hashes = imports_.get(arena(), [this](std::span<uint64_t>& result) -> Status {
    UNSPOOL_TRY(dynamic, exports());
    const ElfFile* separate = missing_ ? nullptr : separate_debug_file().value_or(nullptr);
    const elf::SymbolTable table =
        separate != nullptr ? elf::SymbolTable::find(separate->image, SHT_SYMTAB).value_or({})
                            : *dynamic;
    ScratchVector<uint64_t, 256> found;
    for (size_t number = 1; number < table.size(); ++number) {
      if (table[number].section != 0) continue;
      std::string_view imported = table.name(table[number]);
      if (!found.push_back(mix(0, as_bytes(take_until(imported, '@'))))) return out_of_memory;
    }
    std::ranges::sort(found.span());
    UNSPOOL_TRY(kept, arena().copy(found.span()));
    result = kept;
    return {};
  });
  return hashes && std::ranges::binary_search(**hashes, mix(0, as_bytes(name)));
}

Result<FunctionIndex*> Binary::functions() {
  return functions_.get(arena(), [this](FunctionIndex& index) -> Status {
    const Result<DebugInfo*> dwarf = debug_info();
    if (!dwarf && is_transient(dwarf.error())) return dwarf.error();
    const ElfFile* symbols = &file_;
    if (!file_.image.find_section(".symtab")) {
      const ElfFile* separate = separate_debug_file().value_or(nullptr);
      if (separate != nullptr && (!missing_ || separate->image.find_section(".symtab")))
        symbols = separate;
    }
    index.open(*this, dwarf.value_or(nullptr), symbols->image);
    return {};
  });
}

Result<Binary::SymbolMatch> Binary::match_symbol(FileAddress address) {
  UNSPOOL_TRY(own, own_symbols());
  const auto exported = own->find(address);
  if (exported && (exported->has_size || own->has_local_symbols())) {
    return SymbolMatch{own, *exported};
  }
  const Result<SymbolIndex*> stripped = stripped_symbols();
  if (!stripped && is_transient(stripped.error())) return stripped.error();
  if (const auto local = stripped ? (*stripped)->find(address) : std::nullopt) {
    // MiniDebugInfo leaves out the exported functions, which a label must not run over.
    const bool runs_over = !local->has_size && own->starts_between(local->symbol.start, address);
    if (!runs_over) return SymbolMatch{*stripped, *local};
  }
  if (exported) return SymbolMatch{own, *exported};
  if (!stripped && stripped.error().kind == ErrorKind::left_out) return stripped.error();
  return stripped || missing_ ? no_symbol : missing_.error();
}

Result<Symbol> Binary::symbol_at(FileAddress address) {
  const Result<SymbolMatch> found = match_symbol(address);
  if (found) return found->match.symbol;
  if (is_transient(found.error())) return found.error();
  const Result<gsym::Record> record = record_at(address);
  if (!record) return is_transient(record.error()) ? record.error() : found.error();
  const std::string_view name = name_of(*record).symbol();
  if (name.empty()) return no_symbol;
  return Symbol{name, record->range.start, record->range.size()};
}

std::string_view Binary::source_name_at(FileAddress address) {
  if (const Result<gsym::Record> record = record_at(address))
    return name_of(*record).note(gsym::Note::source_name, {});
  const Result<SymbolMatch> found = match_symbol(address);
  return found ? found->index->source_name(found->match) : std::string_view();
}

void Binary::for_each_symbol(FunctionRef<bool(const Symbol&)> visit) {
  bool go_on = true;
  const auto forward = [&](const Symbol& symbol) { return go_on = visit(symbol); };
  const SymbolIndex* own = own_symbols().value_or(nullptr);
  if (own != nullptr) own->for_each(forward);
  if (!go_on) return;
  if (const auto stripped = stripped_symbols()) return (*stripped)->for_each(forward);
  if (own == nullptr || !own->has_local_symbols()) for_each_indexed_symbol(visit);
}

Status Binary::demangle_call(Call& call) {
  const std::string_view name = call.linkage_name;
  if (!options().demangle || !is_mangled(name)) return {};
  UNSPOOL_TRY(text, demangled_.get(arena(), to_address(name.data()), [&](std::string_view& result) {
    result = demangle(name, arena());
    return Status();
  }));
  call.function = *text;
  return {};
}

Status Binary::name_call(const Scope* scope, SymbolOf symbol_of, Call& call) {
  const std::string_view name = scope != nullptr && scope->name != nullptr ? scope->name : "";
  const bool has_linkage_name = scope != nullptr && scope->linkage_name != nullptr;
  call.linkage_name = has_linkage_name ? scope->linkage_name : name;
  call.function = call.linkage_name;

  if (call.linkage_name.empty() && !call.inlined) {
    UNSPOOL_TRY(symbol, symbol_of());
    call.function = call.linkage_name = symbol.name;
  } else if (!has_linkage_name && !call.inlined && scope->may_be_mangled) {
    // gcc gives a C++ function with internal linkage no linkage name, but its symbol has one.
    const Result<Symbol> symbol = symbol_of();
    if (!symbol && is_transient(symbol.error())) return symbol.error();
    if (symbol && symbol->name.starts_with("_Z")) {
      const auto strip = [&](std::string_view& result) -> Status {
        UNSPOOL_TRY(copy, arena().copy(without_optimizer_suffix(symbol->name)));
        result = copy;
        return {};
      };
      UNSPOOL_TRY(plain, without_suffix_.get(arena(), to_address(symbol->name.data()), strip));
      call.linkage_name = *plain;
    }
  }

  if (is_mangled(call.linkage_name)) {
    call.function = call.linkage_name;
  } else if (scope != nullptr && scope->qualified_name != nullptr) {
    call.function = scope->qualified_name;
  } else if (!name.empty()) {
    call.function = name;  // Not an assembler name such as glibc's __GI_abort.
  }
  if (!is_mangled(call.linkage_name) && mentions_coroutine_frame(call.function)) {
    const auto tidy = [&](std::string_view& result) -> Status {
      UNSPOOL_TRY(copy, arena().array<char>(call.function.size() + 1));
      result = without_frame_parameters(call.function, copy);
      return {};
    };
    UNSPOOL_TRY(function, demangled_.get(arena(), to_address(call.function.data()), tidy));
    call.function = *function;
  }
  return {};
}

Status Binary::calls_at(FileAddress address, CallVisitor visit) {
  const Result<DebugInfo*> dwarf = debug_info();
  return visit_best_calls(dwarf ? (*dwarf)->find(address) : dwarf.error(), address, visit);
}

Status Binary::calls_at(std::span<const FileAddress> addresses, BatchVisitor visit) {
  Status outcome;
  const bool has_dwarf = succeeded(debug_info(), outcome);
  for (size_t done = 0; done < addresses.size();) {
    const auto forward = [&](size_t number, const Call& call) { visit(done + number, call); };
    const size_t count =
        has_dwarf ? 0 : indexed_calls_at(addresses.subspan(done), forward, outcome).value_or(0);
    if (count == 0)
      succeeded(calls_at(addresses[done], [&](const Call& call) { forward(0, call); }), outcome);
    done += std::max<size_t>(count, 1);
  }
  return outcome;
}

Status Binary::calls_at(const Function& function, FileAddress address, CallVisitor visit) {
  const Result<DebugInfo*> dwarf = debug_info();
  const Result<SourceLocation> found = dwarf ? locate_in(function, address) : dwarf.error();
  // An index has the lines of only one of the functions that share some code.
  if (!function.is_shared || function.is_indexed) return visit_best_calls(found, address, visit);
  return visit_calls(found, [&] { return Symbol{function.symbol}; }, visit);
}

Status Binary::visit_best_calls(const Result<SourceLocation>& found, FileAddress address,
                                CallVisitor visit) {
  const auto symbol_of = [&] { return symbol_at(address); };
  if (found && found->is_whole()) return visit_calls(found, symbol_of, visit);
  Status outcome;
  const bool has_dwarf = succeeded(found, outcome);
  const Result<IndexFile*> file = index();
  if (has_dwarf && file && !(*file)->index.has_lines()) return visit_calls(found, symbol_of, visit);
  const auto forward = [&](size_t /*number*/, const Call& call) { visit(call); };
  const Result<size_t> indexed = indexed_calls_at({&address, 1}, forward, outcome);
  if (succeeded(indexed, outcome)) return outcome;

  // That an index was refused or is damaged says more than that there is no DWARF.
  const bool is_index_at_fault = !has_dwarf && found.error().kind == ErrorKind::not_found &&
                                 indexed.error().kind != ErrorKind::not_found;
  const bool is_not_indexed = !has_dwarf && outcome && file && (*file)->index.has_lines();
  UNSPOOL_CHECK(visit_calls(is_index_at_fault ? indexed.error()
                            : is_not_indexed  ? SourceLocation()
                                              : found,
                            symbol_of, visit));
  return outcome;
}

Status Binary::visit_calls(const Result<SourceLocation>& found, SymbolOf symbol_of,
                           CallVisitor visit) {
  Status outcome;
  const SourceLocation location =
      succeeded(found, outcome) ? *found : SourceLocation{.problem = found.error().message};

  // Either file may have been copied or stripped since, so the older tells more.
  const ElfFile* separate = separate_debug_file_.peek();
  const FileTime built = std::min(file_.modified, separate ? separate->modified : FileTime());

  std::optional<dwarf::LineRow> position = location.row;
  for (const Scope* scope = location.scope;; scope = scope->caller) {
    Call call;
    call.inlined = scope != nullptr && scope->caller != nullptr;
    if (position && location.lines != nullptr) {
      const Result<SourceFile> source = location.lines->source_file(position->file, arena());
      if (succeeded(source, outcome)) {
        call.file = source->path;
        call.file_checksum = source->checksum;
      }
      call.built = built;
      call.line = position->line;
      call.column = position->column;
      call.discriminator = position->discriminator;
    }
    if (call.file.empty()) call.problem = location.problem;
    Status named = name_call(scope, symbol_of, call);
    if (named) named = demangle_call(call);
    succeeded(named, outcome);
    if (call.function.empty()) {
      // That there is no debug information, or why, says more than that there is no symbol.
      call.problem = named ? no_name : named.error().message;
      if (!found && (named || named.error().kind != ErrorKind::left_out)) {
        call.problem = found.error().message;
      }
    }
    visit(call);
    if (!call.inlined) return outcome;
    position = dwarf::LineRow{.file = scope->call_file,
                              .line = scope->call_line,
                              .column = scope->call_column,
                              .discriminator = scope->call_discriminator};
  }
}

FileAddress Binary::address_of_offset(uint64_t offset) const {
  if (!layout_.is_relocatable()) return offset;
  for (size_t index = 1; index < file_.image.section_count(); ++index) {
    const elf::Section section = file_.image.section(index);
    // Xtensa's pools of constants are marked as executable.
    if ((section.flags & SHF_EXECINSTR) != 0 && offset < section.size &&
        !file_.image.name(section).starts_with(".literal")) {
      return layout_.shift(index) + offset;
    }
  }
  return 0;
}

uint64_t Binary::offset_of_address(FileAddress address) const {
  FileAddress start = 0;
  for (size_t index = 1; index < file_.image.section_count(); ++index) {
    if (layout_.shift(index) <= address) start = std::max(start, layout_.shift(index));
  }
  return address - start;
}

void Binary::preload(size_t step) {
  if (step == DwarfFile::section_count) {
    if (!debug_info() && index()) return;
    const Result<SymbolIndex*> own = own_symbols();
    if (own && !(*own)->has_local_symbols()) static_cast<void>(stripped_symbols());
  } else if (const Result<DebugInfo*> dwarf = debug_info()) {
    static_cast<void>((*dwarf)->main_file().section(step));
  }
}

void Binary::preload_locations() {
  if (const Result<DebugInfo*> dwarf = debug_info()) {
    for (const bool is_new : {true, false})
      static_cast<void>((*dwarf)->main_file().locations(is_new));
  }
}

void Binary::drop_pages() {
  DebugInfo* dwarf = debug_info_.peek();
  if (dwarf == nullptr) return;
  DwarfFile& main = dwarf->main_file();
  if (const auto sections = main.sections()) {
    main.file().drop_pages((*sections)->info);
    main.file().drop_pages((*sections)->line);
  }
}

void Binary::prepare() {
  if (const Result<DebugInfo*> dwarf = debug_info()) static_cast<void>((*dwarf)->prepare());
}

}  // namespace unspool::symbolize
