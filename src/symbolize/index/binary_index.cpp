// What a `Binary` learns from its index, and when it asks that and not its DWARF.

#include "symbolize/binary.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::symbolize {
namespace {

/// How many addresses share one pass over a record.
constexpr size_t most_places = 256;

}  // namespace

Status Binary::open_index(Context& context, const char* path) {
  const auto open = [&](IndexFile& result) -> Status {
    UNSPOOL_TRY(file, IndexFile::open(path, context.arena, [](const auto&) { return Status(); }));
    result = file;
    return {};
  };
  UNSPOOL_TRY(file, index_.get(context.arena, open));
  file_ = {{}, file->path, file->path, file->index.uuid(), file->modified};
  is_index_alone_ = true;
  return finish_opening(context, {});
}

Result<IndexFile*> Binary::index() {
  return index_.get(arena(), [this](IndexFile& result) -> Status {
    if (options().index_use == IndexUse::never || layout_.is_relocatable()) return no_index;
    UNSPOOL_TRY(found, search_.index());
    result = found;
    return {};
  });
}

Result<bool> Binary::has_index_for_dwarf() {
  if (options().index_use == IndexUse::without_dwarf) return false;
  const Result<IndexFile*> found = index();
  if (!found && is_transient(found.error())) return found.error();
  return found && (*found)->index.has_lines() && !(*found)->index.is_partial();
}

std::string_view Binary::index_warning() {
  const Result<IndexFile*> found = index();
  if (!found) return found.error().kind != ErrorKind::not_found ? found.error().message : "";
  const Result<DebugInfo*> dwarf = debug_info();
  return !dwarf && dwarf.error().message == dwarf_is_slow.message ? dwarf_is_slow.message : "";
}

Result<gsym::Record> Binary::record_at(FileAddress address) {
  UNSPOOL_TRY(file, index());
  const Result<gsym::Record> record = file->index.record_at(address);
  if (!record && record.error().kind != ErrorKind::not_found)
    search_.context().warn(file->path, record.error());
  if (!record || record->has_size) return record;
  // The label that starts .init does not go on through the stubs of the next section.
  for (size_t number = 1; number < file_.image.section_count(); ++number) {
    const FileAddress start = file_.image.section(number).address;
    if (start > record->range.start && start <= address) return no_symbol;
  }
  return record;
}

gsym::Name Binary::name_of(const gsym::Record& record) const {
  return index_.peek()->index.name(record.name);
}

Result<std::string_view> Binary::indexed_path(uint32_t file) {
  const gsym::Index& index = index_.peek()->index;
  if (file >= index.file_count()) return std::string_view("");
  UNSPOOL_TRY(paths, indexed_paths_.get(arena(), [&](IndexedPaths& result) -> Status {
    UNSPOOL_TRY(slots, arena().array<Lazy<std::string_view>>(index.file_count()));
    result = slots;
    return {};
  }));
  UNSPOOL_TRY(path, (*paths)[file].get(arena(), [&](std::string_view& result) -> Status {
    const std::string_view folder = index.name(index.file(file).folder).text();
    const std::string_view name = index.name(index.file(file).name).text();
    if (folder.size() + name.size() > max_indexed_path_size) {
      result = "";
      return {};
    }
    UNSPOOL_TRY(buffer, arena().array<char>(folder.size() + name.size() + sizeof "/"));
    char* end = std::ranges::copy(folder, buffer.data()).out;
    if (!folder.empty() && !folder.ends_with('/')) *end++ = '/';
    result = {buffer.data(), std::ranges::copy(name, end).out};
    return {};
  }));
  return *path;
}

Status Binary::describe_indexed(uint32_t name_offset, gsym::Line line, Call& call) {
  const IndexFile& file = *index_.peek();
  const gsym::Name name = file.index.name(name_offset);
  call.linkage_name = name.linkage_name();
  call.function = name.note(gsym::Note::function, name.text());
  call.line = line.line;
  call.built = std::min(file_.modified, file.modified);
  const Result<std::string_view> path = indexed_path(line.file);
  call.file = path.value_or("");
  if (call.file.empty())
    call.problem = file.index.has_lines() ? SourceLocation::no_line : no_debug_information.message;
  if (!path) call.problem = path.error().message;
  if (call.function.empty()) call.problem = call.inlined ? no_name : no_symbol.message;
  UNSPOOL_CHECK(demangle_call(call));
  return path ? Status() : path.error();
}

Result<size_t> Binary::indexed_calls_at(std::span<const FileAddress> addresses, BatchVisitor visit,
                                        Status& outcome) {
  UNSPOOL_TRY(record, record_at(addresses.front()));
  ScratchVector<gsym::Place, most_places> places;
  for (const FileAddress address : addresses.first(std::min(addresses.size(), most_places))) {
    if (places.size() != 0 && (address >= record.reach || !record.has_size)) break;
    if (!places.push_back({address})) return out_of_memory;
  }
  gsym::Calls calls;
  if (const Status located = record.locate(places.span(), calls); !located) {
    if (!is_transient(located.error()))
      search_.context().warn(index_.peek()->path, located.error());
    return located.error();
  }
  for (size_t number = 0; number < places.size(); ++number) {
    gsym::Line line = places.span()[number].line;
    for (uint32_t depth = places.span()[number].call;; depth = calls.span()[depth].caller) {
      const gsym::Call& found = calls.span()[depth];
      Call call{.inlined = depth != 0};
      if (const Status status = describe_indexed(found.name, line, call); !status) outcome = status;
      visit(number, call);
      if (!call.inlined) break;
      line = found.site;
    }
  }
  return places.size();
}

void Binary::for_each_indexed_symbol(FunctionRef<bool(const Symbol&)> visit) {
  const IndexFile* file = index().value_or(nullptr);
  // Backwards, since llvm-gsymutil gives a function's name to its cold part too, which comes first.
  for (size_t number = file != nullptr ? file->index.record_count() : 0; number-- > 0;) {
    const Result<gsym::Record> record = file->index.record(number);
    const std::string_view name = record ? name_of(*record).symbol() : "";
    if (!name.empty() && !visit({name, record->range.start, record->range.size()})) return;
  }
}

}  // namespace unspool::symbolize
