#include "elf/relocation_reader.hpp"

namespace unspool::elf {
namespace {

int64_t signed_word(uint64_t word, bool is_64_bit) {
  return is_64_bit ? static_cast<int64_t>(word) : static_cast<int32_t>(word);
}

}  // namespace

RelocationReader::RelocationReader(const Image& image, uint32_t section_type, Bytes contents)
    : in_(image.reader(contents)),
      is_compact_(section_type == compact_relocations),
      is_64_bit_(image.is_64_bit()),
      is_mips_(image.machine() == EM_MIPS),
      has_addends_(section_type == SHT_RELA) {
  if (!is_compact_) return;
  const uint64_t header = in_.uleb128();
  remaining_ = header >> 3;
  has_addends_ = (header & 4) != 0;
  offset_shift_ = header & 3;
}

const Relocation* RelocationReader::next() {
  if (is_compact_ && in_.at_end() != (remaining_ == 0)) in_.fail();
  if (in_.at_end()) return nullptr;
  is_compact_ ? read_compact() : read_fixed();
  return in_.ok() ? &current_ : nullptr;
}

void RelocationReader::read_fixed() {
  const size_t word = is_64_bit_ ? 8 : 4;
  current_.offset = in_.sized(word);
  if (!is_64_bit_) {
    const uint32_t info = in_.u32();
    current_.symbol = ELF32_R_SYM(info);
    current_.type = ELF32_R_TYPE(info);
  } else if (is_mips_) {
    // The types are four separate bytes, the first type last, in either byte order.
    current_.symbol = in_.u32();
    current_.type = ByteReader(in_.bytes(4), std::endian::big).u32();
  } else {
    const uint64_t info = in_.u64();
    current_.symbol = ELF64_R_SYM(info);
    current_.type = ELF64_R_TYPE(info);
  }
  if (has_addends_) current_.addend = signed_word(in_.sized(word), is_64_bit_);
}

void RelocationReader::read_compact() {
  --remaining_;
  // One ULEB128 number holds the step to the offset, above flags that say which fields change.
  // It may have 67 bits, so its first byte is taken apart from the rest.
  const unsigned flag_count = has_addends_ ? 3 : 2;
  const uint8_t first = in_.u8();
  offset_ += (first & 0x7fU) >> flag_count;
  if (first >= 0x80) offset_ += in_.uleb128() << (7 - flag_count);
  if ((first & 1) != 0) current_.symbol += static_cast<uint32_t>(in_.sleb128());
  if ((first & 2) != 0) current_.type += static_cast<uint32_t>(in_.sleb128());
  if (has_addends_ && (first & 4) != 0) addend_ += static_cast<uint64_t>(in_.sleb128());

  current_.offset = offset_ << offset_shift_;
  // A step backwards wraps around at the size of an address.
  if (!is_64_bit_) current_.offset &= UINT32_MAX;
  if (has_addends_) current_.addend = signed_word(addend_, is_64_bit_);
}

}  // namespace unspool::elf
