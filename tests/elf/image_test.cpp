#include "elf/image.hpp"

#include <elf.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <vector>

#include "elf/notes.hpp"
#include "elf/symbols.hpp"

namespace unspool::elf {
namespace {

using namespace ::testing;
using namespace std::string_view_literals;

/// One small program, as 64-bit little-endian or as 32-bit big-endian.
class ImageTest : public TestWithParam<bool> {
 public:
  ImageTest() {
    text(0, is_64 ? "\177ELF\2\1\1" : "\177ELF\1\2\1");
    at(16).put(2, {ET_EXEC, EM_PPC}).put(4, {EV_CURRENT}).put(word, {0x10100, 0x40, 0x200});
    put(4, {0}).put(2, {0, is_64 ? 56U : 32U, 2, section_size, 5, 1});
    at(0x40).segment(PT_NOTE, PF_R, 0x100, 20, 20);
    segment(PT_LOAD, PF_R | PF_X, 0x100, 0x80, 0x1000);
    at(0x100).put(4, {4, 4, NT_GNU_BUILD_ID}).text(0x10c, "GNU\0\1\2\3\4"sv);
    text(0x120, "\0.strtab\0.symtab\0.note\0.bss\0main\0"sv);
    at(0x180).symbol(0, 0, SHN_UNDEF, 0, 0);
    symbol(28, ELF64_ST_INFO(STB_WEAK, STT_FUNC), 3, 0x10100, 12);
    symbol(0x7000, STT_OBJECT, SHN_ABS, 7, 0);
    at(0x200 + section_size).section(1, SHT_STRTAB, 0x120, 33);
    section(9, SHT_SYMTAB, 0x180, is_64 ? 72 : 48, 1);
    section(17, SHT_NOTE, 0x100, 20);
    section(23, SHT_NOBITS, 0x9000, 0x100);
  }

  ImageTest& at(size_t offset) {
    position = offset;
    return *this;
  }
  ImageTest& put(size_t size, std::initializer_list<uint64_t> values) {
    for (const uint64_t value : values) {
      for (size_t byte = 0; byte < size; ++byte)
        file.at(position++) = static_cast<uint8_t>(value >> 8 * (is_64 ? byte : size - 1 - byte));
    }
    return *this;
  }
  void text(size_t offset, std::string_view bytes) { std::ranges::copy(bytes, &file[offset]); }
  void segment(uint32_t type, uint32_t flags, uint64_t offset, uint64_t stored, uint64_t loaded) {
    put(4, {type}).put(is_64 ? 4 : 0, {flags});
    put(word, {offset, 0x10000 + offset, 0, stored, loaded});
    put(is_64 ? 0 : 4, {flags}).put(word, {4});
  }
  void section(uint32_t name, uint32_t type, uint64_t offset, uint64_t size, uint32_t link = 0) {
    put(4, {name, type}).put(word, {0, 0, offset, size}).put(4, {link, 0}).put(word, {4, 0});
  }
  void symbol(uint32_t name, uint8_t info, uint16_t index, uint64_t value, uint64_t size) {
    put(4, {name}).put(is_64 ? 0 : 4, {value, size});
    put(1, {info, 0}).put(2, {index}).put(is_64 ? 8 : 0, {value, size});
  }

  Result<Image> parse(size_t size = SIZE_MAX) const {
    return Image::parse(Bytes(file).first(std::min(size, file.size())));
  }

  const bool is_64 = GetParam();
  const size_t word = is_64 ? 8 : 4;
  const size_t section_size = is_64 ? 64 : 40;
  /// Of e_phentsize, which e_phnum, e_shentsize, e_shnum and e_shstrndx follow.
  const size_t sizes_offset = is_64 ? 54 : 42;
  std::vector<uint8_t> file = std::vector<uint8_t>(0x200 + 5 * section_size);
  size_t position = 0;
};
INSTANTIATE_TEST_SUITE_P(, ImageTest, Bool(),
                         [](const auto& test) { return test.param ? "Little64" : "Big32"; });

MATCHER_P2(FailsWith, kind, message, "") {
  if (!arg) *result_listener << arg.error().message;
  return !arg && arg.error().kind == kind &&
         std::string_view(arg.error().message).ends_with(message);
}

TEST_P(ImageTest, ReadsTheHeaders) {
  const Image image = parse().value_or({});
  EXPECT_EQ(image.address_size(), word);
  EXPECT_THAT(std::tuple(image.type(), image.machine(), image.entry()),
              FieldsAre(ET_EXEC, EM_PPC, 0x10100));
  EXPECT_THAT(image.segment(1), FieldsAre(PT_LOAD, PF_R | PF_X, 0x100, 0x10100, 0x80, 0x1000, 4));
  EXPECT_EQ(image.segment(2).type, uint32_t{PT_NULL});
  EXPECT_THAT(image.find_section(".note"),
              Optional(FieldsAre(3, 17, SHT_NOTE, 0, 0, 0x100, 20, 0, 0, 4, 0)));
  EXPECT_FALSE(image.find_section(".not"));
  const Result<Bytes> bss = image.contents(image.section(4));
  EXPECT_TRUE(bss && bss->empty());
}

TEST_P(ImageTest, AddressesAreThoseOfLoadedSegments) {
  const Image image = parse().value_or({});
  EXPECT_FALSE(image.segment_at(0x100ff));
  EXPECT_THAT(image.segment_at(0x10100), Optional(Field(&Segment::type, PT_LOAD)));
  EXPECT_TRUE(image.segment_at(0x110ff));
  EXPECT_FALSE(image.segment_at(0x11100));
  EXPECT_EQ(image.bytes_from(0x10110).data(), &file[0x110]);
  EXPECT_EQ(image.bytes_from(0x10110).size(), 0x70U);
  EXPECT_TRUE(image.bytes_from(0x10180).empty());
}

TEST_P(ImageTest, EachCutIsNamed) {
  using enum ErrorKind;
  EXPECT_THAT(parse(3), FailsWith(unsupported, "not an ELF file"));
  EXPECT_THAT(parse(5), FailsWith(truncated, "ELF header"));
  EXPECT_THAT(parse(sizes_offset + 9), FailsWith(truncated, "ELF header"));
  EXPECT_THAT(parse(0x7f), FailsWith(truncated, "program headers are cut off"));
  EXPECT_THAT(parse(file.size() - 1)->section_table(), FailsWith(truncated, "headers are cut off"));

  // The start of a file, as a core has it, still identifies it.
  const Image start = parse(0x114).value_or({});
  EXPECT_EQ(start.section_count(), 0U);
  EXPECT_THAT(start.contents(start.segment(1)), FailsWith(truncated, "past the end of the file"));
  EXPECT_EQ(start.bytes_from(0x10110).size(), 4U);
  EXPECT_EQ(as_text(start.build_id().bytes()), "\1\2\3\4");
}

TEST_P(ImageTest, EachBadFieldIsNamed) {
  using enum ErrorKind;
  // Each is checked before the one that was spoilt last.
  at(sizes_offset + 4).put(2, {1});
  EXPECT_THAT(parse()->section_table(), FailsWith(malformed, "size of ELF section headers"));
  at(sizes_offset).put(2, {1});
  EXPECT_THAT(parse(), FailsWith(malformed, "size of ELF program headers"));
  file[EI_DATA] = 3;
  EXPECT_THAT(parse(), FailsWith(malformed, "byte order"));
  file[EI_CLASS] = 0;
  EXPECT_THAT(parse(), FailsWith(malformed, "class"));
}

TEST_P(ImageTest, LargeCountsAreInSectionZero) {
  at(sizes_offset + 2).put(2, {PN_XNUM, section_size, 0, SHN_XINDEX});
  at(0x208).put(word, {0, 0, 0, 5}).put(4, {1, 2});
  const Image image = parse().value_or({});
  EXPECT_EQ(image.segment_count(), 2U);
  EXPECT_EQ(image.section_count(), 5U);
  EXPECT_EQ(image.name(image.section(4)), ".bss");
}

TEST_P(ImageTest, ReadsSymbols) {
  const SymbolTable table = SymbolTable::find(*parse(), SHT_SYMTAB).value_or({});
  EXPECT_EQ(table.size(), 3U);
  EXPECT_THAT(table[1], FieldsAre(28, STT_FUNC, STB_WEAK, 3, 0x10100, 12));
  EXPECT_EQ(table.name(table[1]), "main");
  EXPECT_THAT(table[2], FieldsAre(0x7000, STT_OBJECT, STB_LOCAL, 0, 7, 0));
  EXPECT_EQ(table.name(table[2]), "");
  EXPECT_THAT(table[3], FieldsAre(0, STT_NOTYPE, STB_LOCAL, 0, 0, 0));
  EXPECT_EQ(SymbolTable::find(*parse(), SHT_DYNSYM)->size(), 0U);

  at(0x200 + 2 * section_size).section(9, SHT_SYMTAB, 0x180, 0x1000, 1);
  EXPECT_THAT(SymbolTable::find(*parse(), SHT_SYMTAB),
              FailsWith(ErrorKind::truncated, "a section lies past the end of the file"));
}

TEST(Notes, PaddingFollowsTheAlignment) {
  const Bytes notes = as_bytes(
      "\5\0\0\0\1\0\0\0\7\0\0\0CORE\0\0\0\0....x..."
      "...."sv);
  EXPECT_EQ(as_text(NoteReader(notes, std::endian::little, 0).find(7, "CORE")), ".");
  EXPECT_EQ(as_text(NoteReader(notes, std::endian::little, 8).find(7, "CORE")), "x");
  // The last note may lack its padding, but not its contents.
  EXPECT_TRUE(NoteReader(notes.first(25), std::endian::little, 8).next());
  EXPECT_FALSE(NoteReader(notes.first(24), std::endian::little, 8).next());
}

TEST(Notes, ABuildIdNeedsItsTypeItsOwnerAndANoteSegment) {
  const std::string_view contents[] = {"\0\0\0\4\0\0\0\4\0\0\0\3GNU\0load"sv,
                                       "\0\0\0\3\0\0\0\4\0\0\0\3Go\0\0else"sv,
                                       "\0\0\0\4\0\0\0\1\0\0\0\1GNU\0t\0\0\0"
                                       "\0\0\0\4\0\0\0\4\0\0\0\3GNU\0this"sv};
  const auto header_at = [](size_t index) {
    return Segment{.type = static_cast<uint32_t>(index == 0 ? PT_LOAD : PT_NOTE), .offset = index};
  };
  const auto contents_of = [&](const Segment& header) { return as_bytes(contents[header.offset]); };
  EXPECT_EQ(as_text(find_build_id(2, header_at, contents_of, std::endian::big)), "");
  EXPECT_EQ(as_text(find_build_id(3, header_at, contents_of, std::endian::big)), "this");
}

}  // namespace
}  // namespace unspool::elf
