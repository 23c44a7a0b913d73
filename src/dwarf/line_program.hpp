#pragma once

#include <span>
#include <string_view>

#include "dwarf/unit.hpp"

namespace unspool::dwarf {

/// A row of the line table: an address and its place in the source. These are the registers of the
/// line state machine that naming needs, as the row left them. The program can be resumed from any
/// row.
struct LineRow {
  FileAddress address = 0;
  /// Of the instruction after the one that made the row.
  uint32_t next_instruction = 0;
  uint32_t file = 1;
  uint32_t line = 1;
  uint32_t column = 0;
  uint32_t discriminator = 0;
  bool ends_sequence = false;
};

/// A source file's path, as parts to be joined with slashes. Parts may be empty.
struct SourcePath {
  std::string_view unit_directory;
  std::string_view directory;
  std::string_view name;
  /// The 16 bytes of the file's MD5, or none.
  Bytes checksum;
};

/// A unit's program in .debug_line, which yields the rows of its line table when it is run.
/// Thread-safe and signal-safe.
class LineProgram {
 public:
  /// `unit` must outlive the result.
  static Result<LineProgram> parse(const Unit& unit, uint64_t offset, Arena& arena);

  /// One more than the highest file number.
  size_t file_limit() const { return files_.entries.size() + (encoding_.version < 5 ? 1 : 0); }
  /// The path of the file with this number. Its name is empty if there is no such file.
  SourcePath path(uint64_t file) const;

  /// Runs on from `row`, or from the start for a default one, and calls `visit(row)` for each
  /// further row until that returns false. Returns false if the program is cut short.
  template <class Visit>
  bool run(LineRow row, Visit visit) const;

 private:
  enum Opcode : uint8_t {
    extended,
    copy,
    advance_pc,
    advance_line,
    set_file,
    set_column,
    negate_stmt,
    set_basic_block,
    const_add_pc,
    fixed_advance_pc,
  };
  enum ExtendedOpcode : uint8_t { end_sequence = 1, set_address = 2, set_discriminator = 4 };

  /// The header's list of directories or of files.
  struct PathTable {
    /// In DWARF 5, the content type and form of each field.
    Bytes format;
    /// Offsets in the header.
    std::span<const uint32_t> entries;
  };
  struct PathEntry {
    Value name;
    uint64_t directory = 0;
    Bytes checksum;
  };

  Status read_table(ByteReader& in, PathTable& table, Arena& arena);
  PathEntry read_entry(ByteReader& in, const PathTable& table) const;
  PathEntry entry(const PathTable& table, uint64_t index) const;
  std::string_view text(Value value) const;

  /// Divides by the line range, which is too slow to do by division for each row.
  uint32_t operation_advance(uint32_t adjusted_opcode) const {
    return adjusted_opcode * line_range_reciprocal_ >> 16;
  }

  const Unit* unit_ = nullptr;
  Encoding encoding_;
  Bytes header_;
  Bytes instructions_;
  Bytes operand_counts_;
  PathTable directories_;
  PathTable files_;
  uint32_t line_range_reciprocal_ = 0;
  uint8_t instruction_length_ = 1;
  uint8_t line_range_ = 1;
  uint8_t opcode_base_ = 1;
  int8_t line_base_ = 0;
};

template <class Visit>
bool LineProgram::run(LineRow row, Visit visit) const {
  ByteReader in = unit_->sections->reader(instructions_, row.next_instruction);
  row.discriminator = 0;
  while (!in.at_end()) {
    const uint8_t opcode = in.u8();
    if (opcode >= opcode_base_) {
      const uint32_t adjusted = opcode - opcode_base_;
      const uint32_t advance = operation_advance(adjusted);
      row.address += uint64_t{advance} * instruction_length_;
      row.line += static_cast<uint32_t>(line_base_) + adjusted - advance * line_range_;
    } else if (opcode == set_column) {
      row.column = static_cast<uint32_t>(in.uleb128());
      continue;
    } else if (opcode == extended) {
      const uint64_t length = in.uleb128();
      if (length == 0 || length > in.remaining()) {
        in.skip(length);
        continue;
      }
      const size_t end = in.offset() + length;
      const uint8_t operation = in.u8();
      if (operation == set_address) row.address = in.sized(length - 1);
      if (operation == set_discriminator) row.discriminator = static_cast<uint32_t>(in.uleb128());
      in.seek(end);
      if (operation != end_sequence) continue;
      row.ends_sequence = true;
    } else if (opcode != copy) {
      switch (opcode) {
        case advance_pc:
          row.address += in.uleb128() * instruction_length_;
          break;
        case advance_line:
          row.line += static_cast<uint32_t>(in.sleb128());
          break;
        case set_file:
          row.file = static_cast<uint32_t>(in.uleb128());
          break;
        case negate_stmt:
        case set_basic_block:
          break;
        case const_add_pc:
          row.address += uint64_t{operation_advance(255U - opcode_base_)} * instruction_length_;
          break;
        case fixed_advance_pc:
          row.address += in.u16();
          break;
        default:
          for (unsigned left = operand_counts_[opcode - 1U]; left > 0; --left) in.uleb128();
      }
      continue;
    }
    row.next_instruction = static_cast<uint32_t>(in.offset());
    if (!visit(row)) return true;
    row.discriminator = 0;
    if (row.ends_sequence) row = {};
  }
  return in.ok();
}

}  // namespace unspool::dwarf
