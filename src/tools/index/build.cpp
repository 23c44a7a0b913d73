#include "tools/index/build.hpp"

#include <algorithm>
#include <atomic>

#include "base/text.hpp"
#include "symbolize/names/demangle.hpp"
#include "symbolize/names/function_names.hpp"
#include "tools/debug_files.hpp"
#include "tools/index/encode.hpp"
#include "tools/parallel.hpp"

namespace unspool::tools::index {
namespace {

using symbolize::Binary;
using symbolize::Scope;

/// Turns stretches into the records of one part.
class Recorder {
 public:
  /// `items` counts the rows and ranges of all parts.
  Recorder(Binary& binary, Part& part, std::atomic<uint64_t>& items)
      : binary_(binary), part_(part), items_(items) {}

  void add(const Stretch& stretch) {
    if (stretch.range.size() > UINT32_MAX) throw InputError("a function is over 4 GiB long");
    if (stretch.lines != stretch_.lines) file_numbers_.clear();
    stretch_ = stretch;
    record_.range = stretch.range;
    record_.rows.clear();
    record_.calls.clear();
    record_.ranges.clear();
    if (stretch.lines != nullptr) add_rows();
    name_function();
    const Offsets whole{0, offset_of(stretch.range.end)};
    if (stretch.scope != nullptr) add_calls(*stretch.scope, {&whole, 1}, 1);
    check_size(items_ += record_.rows.size() + record_.ranges.size());
    part_.records.push_back(record_);
  }

 private:
  /// One call's share of the addresses.
  struct Share {
    uint32_t entry;
    Offsets range;
  };

  /// A small file can describe more than an index holds, and must not take all memory to find out.
  static void check_size(uint64_t items) {
    if (items > max_rows_and_ranges)
      throw InputError("too many lines and inlined calls for an index");
  }

  uint32_t offset_of(FileAddress address) const {
    return static_cast<uint32_t>(address - record_.range.start);
  }

  gsym::Line line_at(uint32_t file, uint32_t line) {
    if (stretch_.lines == nullptr) return {};
    const auto [known, is_new] = file_numbers_.try_emplace(file);
    if (is_new) {
      const auto source = stretch_.lines->source_file(file, binary_.arena());
      if (is_readable(source)) known->second = part_.files.add(source->path);
    }
    return {known->second, line};
  }

  void add_rows() {
    std::vector<Row>& rows = record_.rows;
    stretch_.lines->for_each_row(record_.range, [&](FileAddress at, const dwarf::LineRow* found) {
      const Row row{offset_of(at),
                    found != nullptr ? line_at(found->file, found->line) : gsym::Line()};
      if (!rows.empty() && rows.back().offset == row.offset) rows.pop_back();
      if (rows.empty() || rows.back().line != row.line) rows.push_back(row);
    });
    if (rows.size() == 1 && rows[0].line == gsym::Line()) rows.clear();
  }

  void add_note(gsym::Note kind, std::string_view text) {
    name_.append({'\0', gsym::note_mark, static_cast<char>(kind)}).append(text);
  }

  /// Starts `name_` with the name that llvm-gsymutil would choose.
  symbolize::Call start_name(const Scope* scope, bool is_inlined) {
    symbolize::Call call{.inlined = is_inlined};
    is_readable(binary_.name_call(
        scope, [&]() -> Result<symbolize::Symbol> { return stretch_.symbol; }, call));
    const bool differs = call.function != call.linkage_name;
    const bool is_qualified = differs && contains(call.function, "::");
    name_ = is_qualified ? call.function : call.linkage_name;
    if (is_qualified) add_note(gsym::Note::linkage_name, call.linkage_name);
    if (differs && !is_qualified) add_note(gsym::Note::function, call.function);
    return call;
  }

  bool lacks_some_line() const {
    return record_.rows.empty() ||
           std::ranges::any_of(record_.rows, [](const Row& row) { return row.line.file == 0; });
  }

  void name_function() {
    const symbolize::Call call = start_name(stretch_.scope, false);
    const symbolize::Symbol& symbol = stretch_.symbol;
    if (!symbol.name.empty()) {
      if (symbol.name != call.linkage_name) add_note(gsym::Note::symbol, symbol.name);
      const std::string_view source =
          lacks_some_line() ? binary_.source_name_at(record_.range.start) : std::string_view();
      if (!source.empty()) add_note(gsym::Note::source_name, source);
      note_sharers(call);
    }
    record_.name = part_.names.add(name_);
  }

  void note_sharers(const symbolize::Call& call) {
    const auto functions = binary_.functions();
    if (!is_readable(functions)) return;
    const auto code = (*functions)->code_of(stretch_.symbol, scratch_);
    if (!is_readable(code) || code->size() < 2) return;
    const auto own = std::ranges::find_if(*code, [&](const symbolize::Function& function) {
      return symbolize::are_one_function(function.symbol, call.linkage_name) ||
             function.symbol == call.function;
    });
    for (const symbolize::Function& function : *code) {
      if (&function != (own != code->end() ? &*own : code->data()))
        add_note(gsym::Note::sharer, function.symbol);
    }
  }

  /// Adds the calls that are inlined into `caller`, as far as they lie in `ranges`. Where several
  /// claim an address, it goes to the one that the symbolizer takes.
  void add_calls(const Scope& caller, std::span<const Offsets> ranges, uint32_t depth) {
    if (caller.calls.entries().empty() || depth > gsym::Record::max_inline_depth) return;
    std::vector<Share> shares;
    for (const Offsets range : ranges) {
      const FileAddress end = record_.range.start + range.end;
      for (FileAddress at = record_.range.start + range.start; at < end;) {
        const symbolize::RangeIndex::Entry* call = caller.calls.find(at);
        const FileAddress next = std::min(end, caller.calls.next_change(at, call));
        if (call != nullptr) shares.push_back({call->value, {offset_of(at), offset_of(next)}});
        at = next;
      }
    }
    std::ranges::sort(shares, {},
                      [](const Share& share) { return std::pair(share.entry, share.range.start); });
    std::vector<Offsets> own;
    for (auto share = shares.begin(); share != shares.end();) {
      Scope scope{.caller = &caller, .entry = dwarf::UnitOffset{share->entry}};
      own.clear();
      for (const uint32_t entry = share->entry; share != shares.end() && share->entry == entry;
           ++share) {
        if (own.empty() || own.back().end != share->range.start) own.push_back(share->range);
        own.back().end = share->range.end;
      }
      if (!is_readable(stretch_.scopes->read_scope(scope, scratch_))) continue;
      start_name(&scope, true);
      record_.calls.push_back({part_.names.add(name_), line_at(scope.call_file, scope.call_line),
                               depth, static_cast<uint32_t>(own.size())});
      record_.ranges.insert(record_.ranges.end(), own.begin(), own.end());
      check_size(record_.ranges.size());
      add_calls(scope, own, depth + 1);
    }
  }

  Binary& binary_;
  Part& part_;
  std::atomic<uint64_t>& items_;
  ScopedArena scratch_;
  Stretch stretch_;
  Record record_;
  std::string name_;
  /// From those of the stretch's unit to the part's.
  std::unordered_map<uint32_t, uint32_t> file_numbers_;
};

symbolize::DebugInfo* open_dwarf(Binary& binary) {
  DebugFiles::preload(binary);
  const Result<symbolize::DebugInfo*> dwarf = binary.debug_info();
  return is_readable(dwarf) ? *dwarf : nullptr;
}

}  // namespace

std::string build(Binary& binary, ShowProgress show_progress) {
  if (binary.is_index_alone()) throw InputError("it is an index already");
  if (binary.layout().is_relocatable())
    throw InputError("an object that is not linked has no addresses to index");
  show_progress("reading debug information", 0, 1);
  symbolize::DebugInfo* dwarf = open_dwarf(binary);
  const std::vector<Stretch> stretches = find_stretches(binary, dwarf, show_progress);
  if (stretches.empty())
    throw InputError(
        "it has neither debug information nor symbols for code (index it before it is stripped)");

  constexpr size_t part_size = 512;
  std::vector<Part> parts((stretches.size() + part_size - 1) / part_size);
  std::atomic<uint64_t> items{0};
  in_parallel(parts.size(), [&](size_t part) {
    Recorder recorder(binary, parts[part], items);
    for (size_t at = part * part_size; at < std::min((part + 1) * part_size, stretches.size());
         ++at)
      recorder.add(stretches[at]);
    show_progress("indexing functions", part + 1, parts.size());
  });
  const bool is_partial = (dwarf != nullptr && dwarf->lacks_supplement()) ||
                          std::ranges::any_of(stretches, &Stretch::is_partial);
  return encode(parts, binary.file().build_id, is_partial);
}

}  // namespace unspool::tools::index
