#pragma once

#include "process/module.hpp"
#include "symbolize/functions/function_index.hpp"
#include "symbolize/symbol_index.hpp"
#include "unwind/tables/file_tables.hpp"

namespace unspool::symbolize {

/// One program or library with everything that names its addresses, each part read on first need.
/// Addresses are the file's, or in a relocatable object those of its `layout`. Lock-free,
/// thread-safe and signal-safe; needs `Symbolizer::stack_size` of stack.
class Binary {
 public:
  /// The parts of `preload`.
  static constexpr size_t preload_steps = DwarfFile::section_count + 1;
  /// DWARF is *quick* if no more of it is compressed, which takes about a tenth of a second.
  static constexpr uint64_t max_quick_size = uint64_t{32} << 20;
  static constexpr size_t max_indexed_path_size = size_t{64} << 10;

  /// Succeeds without the module's file if it has a build ID, which may lead to the debug file.
  Status open(Context& context, const process::Module& module);
  /// The file may also be an index, which is then all that is read.
  Status open(Context& context, const char* path);

  const ElfFile& file() const { return file_; }
  const elf::Layout& layout() const { return layout_; }
  bool is_index_alone() const { return is_index_alone_; }

  /// Whether the files can still be read; see `ElfFile::is_intact`.
  bool is_intact() const;

  /// Visits at least one call. Fails if the answer may be better later, as when memory ran out.
  Status calls_at(FileAddress address, CallVisitor visit);
  /// The same for one of the functions that share the code there.
  Status calls_at(const Function& function, FileAddress address, CallVisitor visit);
  /// The same for addresses in rising order, which an index answers together.
  using BatchVisitor = FunctionRef<void(size_t number, const Call&)>;
  Status calls_at(std::span<const FileAddress> addresses, BatchVisitor visit);

  /// Gives the symbol of the function that is being named.
  using SymbolOf = FunctionRef<Result<Symbol>()>;
  /// Gives a call its two names, of which `function` may still be mangled. `scope` may be null.
  Status name_call(const Scope* scope, SymbolOf symbol_of, Call& call);

  /// Fails if there is no DWARF, or an index is used in its place.
  Result<DebugInfo*> debug_info();
  Result<IndexFile*> index();
  /// Why an index was refused, or what a report lacks because it was used; else empty. Static text.
  std::string_view index_warning();
  Result<gsym::Record> record_at(FileAddress address);
  gsym::Name name_of(const gsym::Record& record) const;

  Result<FunctionIndex*> functions();
  /// The functions and variables that other modules can bind to; empty without the file.
  Result<const elf::SymbolTable*> exports();
  /// Whether it takes a function or variable of this name from another module.
  bool imports(std::string_view name);
  Result<ElfFile*> separate_debug_file();
  /// The call frame information of the code at `address`; none without the file.
  Result<dwarf::Fde> frame_description(FileAddress address);
  Arena& arena() const { return search_.context().arena; }

  /// From the symbol tables, or else the index.
  Result<Symbol> symbol_at(FileAddress address);
  /// The source file that the symbol table names for a local symbol at `address`; else empty.
  std::string_view source_name_at(FileAddress address);
  /// Visits the symbols of every table, or of the index in their place, until `visit` returns
  /// false.
  void for_each_symbol(FunctionRef<bool(const Symbol&)> visit);

  /// In a relocatable object, where `offset` of the first executable section that is long enough
  /// lies in the layout; in other files, `offset` itself.
  FileAddress address_of_offset(uint64_t offset) const;
  /// The address as the file spells it: in a relocatable object, the offset in its section.
  uint64_t offset_of_address(FileAddress address) const;

  /// Work that look-ups would do on first need, for callers with threads, which would each do it
  /// again: `find_files` once, then every step of `preload` in any order, then `prepare` once.
  void find_files() { static_cast<void>(debug_info()); }
  void preload(size_t step);
  /// A further step, for values.
  void preload_locations();
  void prepare();

  /// Unloads the pages of the largest debug sections, which come back from the page cache if they
  /// are needed again. A sweep in order of address seldom needs them.
  void drop_pages();

 private:
  struct SymbolMatch {
    const SymbolIndex* index;
    SymbolIndex::Match match;
  };

  using IndexedPaths = std::span<Lazy<std::string_view>>;

  static constexpr Error no_symbol{ErrorKind::not_found, "no symbol covers this address"};
  static constexpr const char* no_name = "the debug information gives no name";
  static constexpr Error dwarf_is_slow{
      ErrorKind::not_found,
      "named from its index, without values and tail calls (--values locals reads its DWARF)"};

  const SearchOptions& options() const { return search_.context().options; }
  Status finish_opening(Context& context, std::string_view root);
  Status open_dwarf(DebugInfo& result);
  Result<SymbolIndex*> own_symbols();
  Result<SymbolIndex*> stripped_symbols();
  Result<SymbolMatch> match_symbol(FileAddress address);
  Status demangle_call(Call& call);
  Status visit_calls(const Result<SourceLocation>& found, SymbolOf symbol_of, CallVisitor visit);
  /// The same, but with the index's answer if `found` is not whole.
  Status visit_best_calls(const Result<SourceLocation>& found, FileAddress address,
                          CallVisitor visit);

  Status open_index(Context& context, const char* path);
  /// Whether an index can take the place of the DWARF, and the options allow that.
  Result<bool> has_index_for_dwarf();
  /// Answers for the first address and those after it in the same record, and returns how many.
  /// Sets `outcome` if an answer may be better later.
  Result<size_t> indexed_calls_at(std::span<const FileAddress> addresses, BatchVisitor visit,
                                  Status& outcome);
  Status describe_indexed(uint32_t name_offset, gsym::Line line, Call& call);
  Result<std::string_view> indexed_path(uint32_t file);
  void for_each_indexed_symbol(FunctionRef<bool(const Symbol&)> visit);

  ElfFile file_;
  /// Why `file_` has no image.
  Status missing_;
  elf::Layout layout_;
  bool is_index_alone_ = false;
  DebugFileSearch search_;
  Lazy<IndexFile> index_;
  Lazy<IndexedPaths> indexed_paths_;
  Lazy<ElfFile> separate_debug_file_;
  Lazy<DebugInfo> debug_info_;
  Lazy<SymbolIndex> own_symbols_;
  Lazy<SymbolIndex> stripped_symbols_;
  Lazy<elf::SymbolTable> exports_;
  /// The hashes of the names, in order.
  Lazy<std::span<uint64_t>> imports_;
  Lazy<FunctionIndex> functions_;
  Lazy<unwind::FileTables> frame_tables_;
  /// Both by the address of the original text.
  LazyMap<std::string_view, 10> demangled_;
  LazyMap<std::string_view> without_suffix_;
};

}  // namespace unspool::symbolize
