#pragma once

#include <elf.h>

#include <optional>
#include <string_view>

#include "base/address.hpp"
#include "base/byte_reader.hpp"
#include "base/result.hpp"
#include "elf/build_id.hpp"

namespace unspool::elf {

/// A program header, in a form that is independent of class and byte order.
struct Segment {
  uint32_t type = PT_NULL;
  uint32_t flags = 0;
  uint64_t offset = 0;
  FileAddress address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;

  static Segment from(const Elf64_Phdr& fields) {
    return {fields.p_type,   fields.p_flags, fields.p_offset, fields.p_vaddr,
            fields.p_filesz, fields.p_memsz, fields.p_align};
  }

  bool holds_notes() const { return type == PT_NOTE; }
  bool holds_code() const { return type == PT_LOAD && (flags & PF_X) != 0; }
};

/// A section header, in a form that is independent of class and byte order.
struct Section {
  size_t index = 0;
  uint32_t name_offset = 0;
  uint32_t type = SHT_NULL;
  uint64_t flags = 0;
  FileAddress address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  uint64_t entry_size = 0;

  bool holds_notes() const { return type == SHT_NOTE; }
};

/// A read-only view of an ELF file of either class and byte order. It borrows the bytes, which
/// may be only the start of the file. Thread-safe and signal-safe.
class Image {
 public:
  Image() = default;

  /// Needs the ELF header and the program headers; see `section_table` for the rest.
  static Result<Image> parse(Bytes bytes);

  Bytes bytes() const { return bytes_; }
  bool is_64_bit() const { return is_64_bit_; }
  size_t address_size() const { return is_64_bit_ ? 8 : 4; }
  std::endian order() const { return order_; }
  uint16_t type() const { return type_; }
  uint16_t machine() const { return machine_; }
  FileAddress entry() const { return entry_; }
  ByteReader reader(Bytes part) const { return ByteReader(part, order_); }

  size_t segment_count() const { return segment_count_; }
  /// An index out of range gives a PT_NULL segment.
  Segment segment(size_t index) const;
  std::optional<Segment> find_segment(uint32_t segment_type) const;
  /// The PT_LOAD segment whose memory holds `address`.
  std::optional<Segment> segment_at(FileAddress address) const;
  Result<Bytes> contents(const Segment& segment) const;
  /// The file's bytes from `address` to the end of the PT_LOAD segment that holds it.
  Bytes bytes_from(FileAddress address) const;

  /// Why the section headers cannot be read, in which case there are no sections.
  Status section_table() const { return section_table_; }
  size_t section_count() const { return section_count_; }
  /// An index out of range gives an SHT_NULL section.
  Section section(size_t index) const;
  std::string_view name(const Section& section) const;
  std::optional<Section> find_section(std::string_view section_name) const;
  /// The bytes as stored, so still compressed; none for SHT_NOBITS.
  Result<Bytes> contents(const Section& section) const;

  BuildId build_id() const;

 private:
  Status locate_sections(uint64_t offset, size_t count, size_t names_index);
  size_t segment_header_size() const {
    return is_64_bit_ ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
  }
  size_t section_header_size() const {
    return is_64_bit_ ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
  }

  Bytes bytes_;
  Bytes section_names_;
  const uint8_t* segment_headers_ = nullptr;
  const uint8_t* section_headers_ = nullptr;
  size_t segment_count_ = 0;
  size_t section_count_ = 0;
  Status section_table_;
  FileAddress entry_ = 0;
  std::endian order_ = std::endian::little;
  uint16_t type_ = ET_NONE;
  uint16_t machine_ = EM_NONE;
  bool is_64_bit_ = true;
};

}  // namespace unspool::elf
