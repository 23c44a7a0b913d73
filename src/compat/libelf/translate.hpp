#pragma once

#include <unspool/compat/libelf.h>

#include "base/bytes.hpp"
#include "compat/libelf/pool.hpp"

namespace unspool::libelf {

enum class Direction : uint8_t { to_memory, to_file };

/// How a file stores its records.
struct Encoding {
  bool is_64_bit = false;
  /// Whether its byte order differs from the host's.
  bool foreign = false;
};

/// Callers can store any number in an `Elf_Type`, so it is read as one.
inline bool is_known(const Elf_Type& type) { return load<unsigned>(&type) < ELF_T_NUM; }

/// The size of a record of a known type; of its header, if records vary in size.
size_t record_size(Elf_Type type, bool is_64_bit);
size_t record_alignment(Elf_Type type, bool is_64_bit);

/// The bytes in the other side's order and aligned for `type`: the same ones if they already are,
/// or else a copy in `pool`. What is not part of a whole record stays as it is. Null on failure.
uint8_t* translated(Pool& pool, void* bytes, size_t size, Elf_Type type, Encoding encoding,
                    Direction direction);

/// Where the parts of the note at `offset` lie. These may be past the end of the data.
struct NoteOffsets {
  uint64_t name;
  uint64_t contents;
  uint64_t next;
};
NoteOffsets note_offsets(const Elf64_Nhdr& note, uint64_t offset, Elf_Type type);

}  // namespace unspool::libelf
