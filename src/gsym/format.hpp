#pragma once

#include <cstddef>
#include <cstdint>

// The layout of GSYM, version 1: LLVM's format for an *index*, which has a record for each stretch
// of code with its function, lines and inlined calls. Offsets count from the header, after which
// come, each aligned to the size of its numbers:
//
//   the records' start addresses, in order and less `base_address`
//   the records' offsets, of 32 bits
//   the number of files, of 32 bits, and a `FileEntry` for each
//
// A record is its size and name, of 32 bits each, and then chunks, each with a type and a length of
// 32 bits. A name is an offset in the table of strings.

namespace unspool::gsym {

inline constexpr uint32_t magic = 0x4753594d;
inline constexpr uint16_t version = 1;

struct Header {
  uint32_t magic;
  uint16_t version;
  uint8_t address_size;
  uint8_t uuid_size;
  uint64_t base_address;
  uint32_t record_count;
  uint32_t strings_offset;
  uint32_t strings_size;
  uint8_t uuid[20];
};
static_assert(sizeof(Header) == 48);

/// Two names, to be joined with a slash. File 0 stands for none.
struct FileEntry {
  uint32_t folder;
  uint32_t name;
};

/// A line table is the least and the greatest line step of a special opcode (signed), the first
/// line, and then opcodes. It starts at the record's address, in file 1.
///
/// An inlined call is a count of ranges, each an offset from the caller's first range and a size;
/// a byte that says whether it has calls of its own; its name; the file and line of the call; and
/// then its own calls, ended by a count of 0. The chunk holds one, for the function itself.
///
/// The numbers in both, but for that byte and the name, are LEB128.
///
/// Merged functions, which only LLVM writes, are others with the same code: their count, and for
/// each a length and a record. The count and the lengths have 32 bits.
enum class Chunk : uint32_t { end, lines, inlined_calls, merged_functions };

/// `advance_address` makes a row, and so does a special opcode, which steps both line and address.
enum LineOpcode : uint8_t { end_of_lines, set_file, advance_address, advance_line, first_special };

/// A place in the source. The file is a number in the table of files.
struct Line {
  uint32_t file = 0;
  uint32_t line = 0;

  bool operator==(const Line&) const = default;
};

/// GSYM gives a function one name. What else we know of it follows the name's terminator in the
/// table of strings, where no other reader looks: for each *note* this byte, the note's kind, and a
/// terminated text.
inline constexpr char note_mark = '\x1f';

enum class Note : char {
  /// The name to show, such as `abort` for `__GI_abort`.
  function = 'f',
  /// What stands in for a linkage name, such as `add` for `shop::Cart::add`.
  linkage_name = 'l',
  /// The symbol of the code, if that is not the linkage name, such as `main.cold`.
  symbol = 's',
  /// For code without lines, the source file that the symbol table gives.
  source_name = 'o',
  /// The symbol of another function that has the same code. There may be several.
  sharer = 'a',
  /// Some of the debug information was missing when the index was written. It has no text, and
  /// follows the empty string that starts the table.
  partial = 'p',
};

}  // namespace unspool::gsym
