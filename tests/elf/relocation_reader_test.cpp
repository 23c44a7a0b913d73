#include "elf/relocation_reader.hpp"

#include <gmock/gmock.h>

namespace unspool::elf {
namespace {

using Relocations = std::vector<Relocation>;

std::optional<Relocations> decode_compact(uint8_t elf_class, const std::vector<uint8_t>& contents) {
  const uint8_t header[sizeof(Elf64_Ehdr)] = {ELFMAG0, ELFMAG1,   ELFMAG2,
                                              ELFMAG3, elf_class, ELFDATA2LSB};
  RelocationReader reader(*Image::parse(header), compact_relocations, contents);
  Relocations found;
  while (const Relocation* relocation = reader.next()) found.push_back(*relocation);
  return reader.ok() ? std::optional(found) : std::nullopt;
}

TEST(CompactRelocations, KeepTheFieldsThatDoNotChange) {
  EXPECT_EQ(decode_compact(ELFCLASS64, {3 << 3 | 4 | 2, 1 << 3 | 7, 5, 10, 0x7f, 2 << 3, 1, 0x7e}),
            (Relocations{{4, 5, 10, -1}, {12, 5, 10, -1}, {12, 3, 10, -1}}));
}

TEST(CompactRelocations, HaveOneMoreBitForTheOffsetWithoutAddends) {
  EXPECT_EQ(decode_compact(ELFCLASS64, {2 << 3, 1 << 2 | 3, 5, 10, 0x80 | 1 << 2, 2}),
            (Relocations{{1, 5, 10}, {66, 5, 10}}));
}

TEST(CompactRelocations, StepBackwardsInEitherClass) {
  const Relocations expected = {{8, 0, 0, 0}, {7, 0, 0, 0}};
  EXPECT_EQ(decode_compact(ELFCLASS32, {2 << 3 | 4, 8 << 3, 0xf8, 0xff, 0xff, 0xff, 0x7f}),
            expected);
  EXPECT_EQ(decode_compact(ELFCLASS64, {2 << 3 | 4, 8 << 3, 0xf8, 0xff, 0xff, 0xff, 0xff, 0xff,
                                        0xff, 0xff, 0xff, 0x0f}),
            expected);
}

TEST(CompactRelocations, MustEndWithTheirSection) {
  EXPECT_EQ(decode_compact(ELFCLASS64, {4}), Relocations{});
  EXPECT_EQ(decode_compact(ELFCLASS64, {}), std::nullopt);
  EXPECT_EQ(decode_compact(ELFCLASS64, {2 << 3 | 4, 8}), std::nullopt);
  EXPECT_EQ(decode_compact(ELFCLASS64, {1 << 3 | 4, 1}), std::nullopt);
  EXPECT_EQ(decode_compact(ELFCLASS64, {1 << 3 | 4, 8, 8}), std::nullopt);
}

}  // namespace
}  // namespace unspool::elf
