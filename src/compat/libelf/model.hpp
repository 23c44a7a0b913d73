#pragma once

#include <ar.h>
#include <unspool/compat/gelf.h>

#include <span>

#include "compat/libelf/error.hpp"
#include "compat/libelf/pool.hpp"
#include "compat/libelf/records.hpp"
#include "compat/libelf/source.hpp"
#include "compat/libelf/translate.hpp"

// What the opaque handles stand for. Headers are always copies in the host's byte order and the
// file's class, since callers change them through pointers. "Stored" is what the file has now.
// A function that returns false or null has set the thread's error.

namespace unspool::libelf {

/// An `Elf_Data` and what the library knows about it.
struct Block {
  Elf_Data data;
  /// Tells a block from a caller's copy of its `data`.
  const Block* self;
  Elf* elf;
  /// Null for a chunk of the file.
  Elf_Scn* section;
  Block* next;
  /// The buffer that stands for part of a read-only mapping, even if it is a converted copy.
  const void* read_only;
  bool is_64_bit;
};

/// Tools from elfutils read these fields of their own libelf's descriptor directly: eu-strip and
/// eu-unstrip take the machine from the header. The library only fills them in.
struct ElfutilsPrefix {
  /// Null, which makes such readers use the file descriptor.
  const void* image;
  const void* unused[2];
  Elf_Kind kind;
  Elf_Cmd command;
  int elf_class;
  int descriptor;
  uint64_t base;
  uint64_t size;
  uint64_t unused_flags[2];
  const void* header_in_0_188;
  const void* unused_state[5];
  const void* header_in_0_194;
};
static_assert(offsetof(ElfutilsPrefix, header_in_0_188) == 72 &&
              offsetof(ElfutilsPrefix, header_in_0_194) == 120);

/// What a descriptor knows if its file is an `ar` archive.
struct Archive {
  /// The offset of the header of the member that `elf_begin` opens.
  uint64_t position = SARMAG;
  std::span<char> long_names;
  std::span<Elf_Arsym> symbols;
};

/// What a descriptor knows if its file lies in an archive.
struct Member {
  Elf_Arhdr header;
  /// Of the contents, in the archive.
  Extent extent;
  char name[sizeof(ar_hdr::ar_name) + 1];
  char raw_name[sizeof(ar_hdr::ar_name) + 1];
};

}  // namespace unspool::libelf

/// One section of a file.
struct Elf_Scn {
  union {
    Elf64_Shdr wide;
    Elf32_Shdr narrow;
  } shdr;
  Elf* elf;
  size_t index;
  /// The contents in the host's order; null until they are asked for.
  unspool::libelf::Block* first = nullptr;
  unspool::libelf::Block* last = nullptr;
  unspool::libelf::Block* raw = nullptr;
  /// A compressed string table, once `elf_strptr` has unpacked it.
  std::span<uint8_t> unpacked;
  unspool::libelf::Extent stored;
  unsigned flags = 0;
  unsigned header_flags = 0;
  bool is_stored = false;
  /// Keeps `elf_strptr` from unpacking a damaged table again for each name.
  bool cannot_unpack = false;

  GElf_Shdr header() const;
  [[nodiscard]] bool set_header(const GElf_Shdr& value);
};

/// A *descriptor*: an open file, archive or member of an archive.
struct Elf {
  unspool::libelf::ElfutilsPrefix prefix{};
  Elf_Kind kind = ELF_K_NONE;
  Elf_Cmd command = ELF_C_NULL;
  int elf_class = ELFCLASSNONE;
  /// The descriptor lives until both are zero.
  int uses = 1;
  size_t open_members = 0;
  unspool::libelf::Source source;
  unspool::libelf::Pool pool;

  Elf* parent = nullptr;
  unspool::libelf::Member member{};
  unspool::libelf::Archive archive;

  union {
    Elf64_Ehdr wide;
    Elf32_Ehdr narrow;
  } ehdr{};
  bool has_header = false;
  /// False for a new file until it is first written.
  bool is_stored = false;
  bool stored_foreign = false;
  unspool::libelf::Extent stored_segments;
  unspool::libelf::Extent stored_sections;

  /// The program headers; null until they are asked for.
  uint8_t* segments = nullptr;
  size_t segment_capacity = 0;
  unspool::libelf::List<Elf_Scn*> sections;
  /// Why the file's section headers cannot be read, in which case there are no sections.
  const char* section_table_fault = nullptr;
  /// The size of the sections that were read since the file was opened or saved.
  uint64_t loaded_size = 0;

  unsigned flags = 0;
  unsigned header_flags = 0;
  unsigned segment_flags = 0;
  unsigned chunk_flags = 0;

  bool is_64_bit() const { return elf_class == ELFCLASS64; }
  bool is_writable() const {
    return command == ELF_C_RDWR || command == ELF_C_RDWR_MMAP || command == ELF_C_WRITE ||
           command == ELF_C_WRITE_MMAP;
  }
  GElf_Ehdr header() const {
    return unspool::libelf::get<unspool::libelf::Ehdr>(&ehdr, is_64_bit());
  }
  [[nodiscard]] bool set_header(const GElf_Ehdr& value) {
    return unspool::libelf::put<unspool::libelf::Ehdr>(&ehdr, is_64_bit(), value);
  }
  /// What the header asks for, and so what `elf_update` writes.
  unspool::libelf::Encoding encoding() const {
    return {is_64_bit(), ehdr.wide.e_ident[EI_DATA] == ELFDATA2MSB};
  }
  unspool::libelf::Encoding stored_encoding() const { return {is_64_bit(), stored_foreign}; }
};

[[gnu::always_inline]] inline GElf_Shdr Elf_Scn::header() const {
  return unspool::libelf::get<unspool::libelf::Shdr>(&shdr, elf->is_64_bit());
}

inline bool Elf_Scn::set_header(const GElf_Shdr& value) {
  return unspool::libelf::put<unspool::libelf::Shdr>(&shdr, elf->is_64_bit(), value);
}

namespace unspool::libelf {

inline bool is_elf(const Elf* elf) {
  if (elf == nullptr) return fail_null_handle();
  return elf->kind == ELF_K_ELF || fail(ELF_E_ARGUMENT, "not an ELF file");
}

inline Failed fail_no_header() { return fail(ELF_E_SEQUENCE, "the file has no ELF header yet"); }

inline bool has_class(const Elf* elf) {
  return is_elf(elf) && (elf->elf_class != ELFCLASSNONE || fail_no_header());
}

inline bool has_header(const Elf* elf) {
  return is_elf(elf) && (elf->has_header || fail_no_header());
}

/// Whether the file has a header, and is of the class that an elf32_ or elf64_ function is for.
inline bool is_of_class(const Elf* elf, int elf_class) {
  return has_header(elf) &&
         (elf->elf_class == elf_class || fail(ELF_E_CLASS, "the file is of the other ELF class"));
}

/// The block that `data` is part of; null, with no error, if the library did not make it.
inline Block* block_of(Elf_Data* data) {
  auto* block = reinterpret_cast<Block*>(data);
  return block->self == block ? block : nullptr;
}

inline unsigned& flags_of(const Block& block) {
  return block.section != nullptr ? block.section->flags : block.elf->chunk_flags;
}

// archive.cpp
/// Reads the header of the archive's current member into `elf`, and points its source there.
[[nodiscard]] bool attach_member(Elf& elf, Elf& archive);

// headers.cpp
/// Takes the ELF header from the `start` of a file whose identification is valid, and reads the
/// section headers.
[[nodiscard]] bool read_headers(Elf& elf, const uint8_t* start);
/// Makes `elf.segments` available, and gives the number of program headers.
[[nodiscard]] bool load_segments(Elf& elf, size_t& count);

// sections.cpp
[[nodiscard]] bool read_section_table(Elf& elf);
/// Section 0, which is made if the file has none.
Elf_Scn* null_section(Elf& elf);
Elf_Scn* section_at(Elf& elf, size_t index);

// data.cpp
Elf_Type data_type(const Elf& elf, const GElf_Shdr& header);
Block* load_raw(Elf_Scn& section);
Block* load_data(Elf_Scn& section);
/// Makes bytes in the file's order the section's contents, with `header` as its header.
[[nodiscard]] bool replace_contents(Elf_Scn& section, const GElf_Shdr& header,
                                    std::span<uint8_t> bytes, size_t alignment);
/// Whether the caller's fields describe bytes that can be converted.
[[nodiscard]] bool is_valid(const Elf_Data& data, uint32_t section_type);
/// The bytes of a valid, non-empty block in the file's order.
inline uint8_t* file_form(const Block& block, Pool& scratch) {
  return translated(scratch, block.data.d_buf, block.data.d_size, block.data.d_type,
                    block.elf->encoding(), Direction::to_file);
}

// compress.cpp
/// The contents of an SHF_COMPRESSED section; a null pointer on failure.
std::span<uint8_t> unpack(Elf_Scn& section);

}  // namespace unspool::libelf
