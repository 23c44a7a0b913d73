#include "symbolize/line_index.hpp"

namespace unspool::symbolize {
namespace {

/// Bytes of line program between kept rows: a look-up decodes half as many, on average.
constexpr uint32_t stretch_size = 64;

}  // namespace

Status LineIndex::build(const dwarf::Unit& unit, AddressRange code, Arena& arena) {
  if (!unit.line_program_offset) return {};
  UNSPOOL_TRY(program, dwarf::LineProgram::parse(unit, *unit.line_program_offset, arena));
  UNSPOOL_TRY(files, arena.array<std::atomic<const SourceFile*>>(program.file_limit()));
  program_ = program;
  files_ = files;

  ScratchVector<dwarf::LineRow, 512> rows;
  ScratchVector<uint32_t, 256> row_ends;
  RangeIndex::Builder sequences;
  bool has_memory = true;
  std::optional<FileAddress> start;
  uint64_t next_to_keep = 0;
  const auto keep = [&](dwarf::LineRow row) {
    if (!start) start = row.address;
    const AddressRange range{*start, row.address};
    const bool is_live = code.contains(range.start);
    next_to_keep = is_live ? uint64_t{row.next_instruction} + stretch_size : UINT64_MAX;
    if (!row.ends_sequence) return !is_live || rows.push_back(row);
    start.reset();
    next_to_keep = 0;
    return !is_live || (sequences.add(range, ~static_cast<uint32_t>(row_ends.size())) &&
                        row_ends.push_back(static_cast<uint32_t>(rows.size())));
  };
  is_damaged_ = !program.run({}, [&](const dwarf::LineRow& row) {
    if (row.next_instruction < next_to_keep && !row.ends_sequence) [[likely]]
      return true;
    return has_memory = keep(row);
  });
  if (!has_memory) return out_of_memory;
  UNSPOOL_TRY(kept_rows, arena.copy(rows.span()));
  UNSPOOL_TRY(kept_ends, arena.copy(row_ends.span()));
  rows_ = kept_rows;
  row_ends_ = kept_ends;
  return sequences.build(arena, sequences_);
}

std::optional<dwarf::LineRow> LineIndex::find(FileAddress address) const {
  const RangeIndex::Entry* sequence = sequences_.find(address);
  return sequence != nullptr ? std::optional(row_in(*sequence, address)) : std::nullopt;
}

std::optional<dwarf::LineRow> LineIndex::find(FileAddress address, std::optional<uint32_t> file,
                                              uint32_t declared_line) const {
  std::optional<dwarf::LineRow> any;
  std::optional<dwarf::LineRow> nearest;
  bool do_all_agree = true;
  sequences_.find(address, [&](const RangeIndex::Entry& sequence) {
    const dwarf::LineRow row = row_in(sequence, address);
    do_all_agree = do_all_agree && (!any || (any->file == row.file && any->line == row.line));
    any = row;
    const bool may_be_its =
        declared_line != 0 && row.line >= declared_line && row.file == file.value_or(row.file);
    if (may_be_its && (!nearest || row.line < nearest->line)) nearest = row;
    return false;
  });
  return do_all_agree ? any : nearest;
}

dwarf::LineRow LineIndex::row_in(const RangeIndex::Entry& sequence, FileAddress address) const {
  const uint32_t number = ~sequence.value;
  const dwarf::LineRow* first = rows_.data() + (number == 0 ? 0 : row_ends_[number - 1]);
  const dwarf::LineRow* after =
      std::partition_point(first + 1, rows_.data() + row_ends_[number],
                           [&](const dwarf::LineRow& row) { return row.address <= address; });
  // The sequence's end lies past the address, and so stops the run.
  dwarf::LineRow best = after[-1];
  program_.run(best, [&](const dwarf::LineRow& row) {
    if (row.address > address) return false;
    best = row;
    return true;
  });
  return best;
}

void LineIndex::for_each_row(AddressRange range,
                             FunctionRef<void(FileAddress, const dwarf::LineRow*)> visit) const {
  for (FileAddress address = range.start; address < range.end;) {
    const RangeIndex::Entry* sequence = sequences_.find(address);
    const FileAddress end = std::min(range.end, sequences_.next_change(address, sequence));
    if (sequence == nullptr) {
      visit(address, nullptr);
    } else {
      const dwarf::LineRow first = row_in(*sequence, address);
      visit(address, &first);
      program_.run(first, [&](const dwarf::LineRow& row) {
        if (row.address >= end || row.ends_sequence) return false;
        address = std::max(address, row.address);
        visit(address, &row);
        return true;
      });
    }
    address = end;
  }
}

Result<SourceFile> LineIndex::source_file(uint64_t file, Arena& arena) const {
  if (file >= files_.size()) return SourceFile();
  if (const SourceFile* known = files_[file].load(std::memory_order_acquire)) return *known;
  const dwarf::SourcePath source = program_.path(file);
  if (source.name.empty()) return SourceFile();
  UNSPOOL_TRY(buffer, arena.array<char>(source.unit_directory.size() + source.directory.size() +
                                        source.name.size() + sizeof "//"));
  char* end = buffer.data();
  for (const std::string_view folder : {source.unit_directory, source.directory}) {
    end = std::copy(folder.begin(), folder.end(), end);
    if (!folder.empty() && !folder.ends_with('/')) *end++ = '/';
  }
  end = std::copy(source.name.begin(), source.name.end(), end);
  SourceFile found{{buffer.data(), end}};
  // Assemblers write zeros for a file whose checksum they were not given.
  if (std::ranges::any_of(source.checksum, std::identity()))
    found.checksum = arena.create<Md5>(load<Md5>(source.checksum.data()));
  files_[file].store(arena.create<SourceFile>(found), std::memory_order_release);
  return found;
}

}  // namespace unspool::symbolize
