#include "dwarf/line_program.hpp"

#include "base/scratch_vector.hpp"

namespace unspool::dwarf {
namespace {

constexpr Error corrupt{ErrorKind::malformed, "corrupt line table header in .debug_line"};
constexpr uint64_t content_path = 1;
constexpr uint64_t content_directory_index = 2;
constexpr uint64_t content_md5 = 5;

}  // namespace

Result<LineProgram> LineProgram::parse(const Unit& unit, uint64_t offset, Arena& arena) {
  LineProgram program;
  program.unit_ = &unit;
  Encoding& encoding = program.encoding_;
  ByteReader section = unit.sections->reader(unit.sections->line, offset);
  ByteReader whole = section.sub_reader(read_unit_length(section, encoding));
  if (!whole.ok() || whole.remaining() > UINT32_MAX) return corrupt;
  encoding.version = whole.u16();
  if (encoding.version < 2 || encoding.version > 5) {
    return Error{ErrorKind::bad_version, "a line table has an unknown DWARF version"};
  }
  encoding.address_size = unit.header.encoding.address_size;
  if (encoding.version == 5) whole.skip(2);  // The sizes of addresses and segment selectors.
  ByteReader in = whole.sub_reader(whole.sized(encoding.offset_size));
  program.header_ = in.rest();
  program.instructions_ = whole.rest();

  program.instruction_length_ = in.u8();
  if (encoding.version >= 4) in.skip(1);  // maximum_operations_per_instruction, for VLIW.
  in.skip(1);                             // default_is_stmt
  program.line_base_ = static_cast<int8_t>(in.u8());
  program.line_range_ = in.u8();
  program.opcode_base_ = in.u8();
  if (program.line_range_ == 0 || program.opcode_base_ == 0) return corrupt;
  program.line_range_reciprocal_ = (1U << 16) / program.line_range_ + 1;
  program.operand_counts_ = in.bytes(program.opcode_base_ - 1U);
  UNSPOOL_CHECK(program.read_table(in, program.directories_, arena));
  UNSPOOL_CHECK(program.read_table(in, program.files_, arena));
  return program;
}

Status LineProgram::read_table(ByteReader& in, PathTable& table, Arena& arena) {
  uint64_t count = UINT64_MAX;
  if (encoding_.version == 5) {
    const unsigned field_count = in.u8();
    const Bytes format = in.rest();
    for (unsigned number = 0; number < field_count * 2; ++number) in.uleb128();
    table.format = format.first(format.size() - in.remaining());
    count = in.uleb128();
    if (count > in.remaining()) return corrupt;
  }

  ScratchVector<uint32_t, 2048> offsets;
  for (; count > 0 && in.ok(); --count) {
    // Before DWARF 5 an empty name ends the list.
    if (encoding_.version < 5 && (in.at_end() || in.rest()[0] == 0)) {
      in.skip(1);
      break;
    }
    if (!offsets.push_back(static_cast<uint32_t>(in.offset()))) return out_of_memory;
    read_entry(in, table);
  }
  if (!in.ok()) return corrupt;
  UNSPOOL_TRY(entries, arena.copy(offsets.span()));
  table.entries = entries;
  return {};
}

LineProgram::PathEntry LineProgram::read_entry(ByteReader& in, const PathTable& table) const {
  PathEntry result;
  if (encoding_.version < 5) {
    result.name = read_value(in, Form::string, encoding_);
    if (&table == &directories_) return result;
    result.directory = in.uleb128();
    in.uleb128();  // The time of last change.
    in.uleb128();  // The size.
    return result;
  }
  for (ByteReader format(table.format); !format.at_end();) {
    const uint64_t content = format.uleb128();
    const Form form{format.uleb128()};
    if (content == content_md5 && form == Form::data16) {
      result.checksum = in.bytes(16);
      continue;
    }
    const Value value = read_value(in, form, encoding_);
    if (content == content_path) result.name = value;
    if (content == content_directory_index) result.directory = value.number;
  }
  return result;
}

LineProgram::PathEntry LineProgram::entry(const PathTable& table, uint64_t index) const {
  if (encoding_.version < 5) --index;
  if (index >= table.entries.size()) return {};
  ByteReader in = unit_->sections->reader(header_, table.entries[index]);
  return read_entry(in, table);
}

std::string_view LineProgram::text(Value value) const {
  return value.form == Form::string ? string_at(header_, value.number) : unit_->string(value);
}

SourcePath LineProgram::path(uint64_t file) const {
  const PathEntry found = entry(files_, file);
  SourcePath result{.name = text(found.name), .checksum = found.checksum};
  if (result.name.starts_with('/')) return result;
  result.directory = text(entry(directories_, found.directory).name);
  // In DWARF 5 directory 0 is the unit's own.
  const bool is_complete =
      result.directory.starts_with('/') || (found.directory == 0 && !result.directory.empty());
  if (!is_complete) result.unit_directory = unit_->directory;
  return result;
}

}  // namespace unspool::dwarf
