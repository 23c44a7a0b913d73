#include <malloc.h>

#include <cstring>
#include <random>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

class Records : public SampleTest {
 protected:
  /// Saves `record` as the only one of a new section, and reads it back from the file.
  template <class T>
  void expect_round_trip(GElf_Word section_type, Elf_Type type, T record,
                         int (*update)(Elf_Data*, int, T*), T* (*get)(Elf_Data*, int, T*)) {
    SCOPED_TRACE(type);
    write_file(path_, original_);
    GElf_Shdr header;
    {
      const OpenElf elf(path_, ELF_C_RDWR);
      std::string bytes(gelf_fsize(elf, type, 1, EV_CURRENT), '\0');
      Elf_Data* data = add_section(elf, {.sh_type = section_type}, type, bytes);
      ASSERT_EQ(update(data, 0, &record), 1) << elf_errmsg(-1);
      ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0) << elf_errmsg(-1);
      header = elf.header(text_section + 1);
    }
    const OpenElf elf(path_, ELF_C_READ);
    Elf_Data* data = section_type != SHT_PROGBITS
                         ? elf.data(text_section + 1)
                         : elf_getdata_rawchunk(elf, static_cast<int64_t>(header.sh_offset),
                                                header.sh_size, type);
    T loaded{};
    ASSERT_EQ(get(data, 0, &loaded), &loaded) << elf_errmsg(-1);
    const size_t unpadded = type == ELF_T_MOVE ? sizeof(T) - 4 : sizeof(T);
    EXPECT_EQ(std::memcmp(&loaded, &record, unpadded), 0);
    EXPECT_REFUSED(get(data, 1, &loaded), ELF_E_ARGUMENT);
    EXPECT_REFUSED(get(elf.data(text_section), 0, &loaded), ELF_E_ARGUMENT);
  }
};
INSTANTIATE_TEST_SUITE_P(, Records, all_formats, format_name);

TEST_P(Records, EachKindSurvivesAFile) {
  expect_round_trip<GElf_Sym>(SHT_SYMTAB, ELF_T_SYM, {1, 2, 3, 4, 0x80000005, 6}, gelf_update_sym,
                              gelf_getsym);
  expect_round_trip<GElf_Rel>(SHT_REL, ELF_T_REL, {1, GELF_R_INFO(0xabcdef, 3)}, gelf_update_rel,
                              gelf_getrel);
  expect_round_trip<GElf_Rela>(SHT_RELA, ELF_T_RELA, {1, GELF_R_INFO(2, 0xff), -4},
                               gelf_update_rela, gelf_getrela);
  expect_round_trip<GElf_Dyn>(SHT_DYNAMIC, ELF_T_DYN, {-1, {0xfffffffe}}, gelf_update_dyn,
                              gelf_getdyn);
  expect_round_trip<GElf_Move>(SHT_SUNW_move, ELF_T_MOVE, {1ULL << 40, 2, 3, 4, 5},
                               gelf_update_move, gelf_getmove);
  expect_round_trip<GElf_Lib>(SHT_GNU_LIBLIST, ELF_T_LIB, {1, 2, 3, 4, 5}, gelf_update_lib,
                              gelf_getlib);
  expect_round_trip<GElf_auxv_t>(SHT_PROGBITS, ELF_T_AUXV, {1, {2}}, gelf_update_auxv,
                                 gelf_getauxv);
  expect_round_trip<GElf_Versym>(SHT_GNU_versym, ELF_T_HALF, 0x8001, gelf_update_versym,
                                 gelf_getversym);
  expect_round_trip<GElf_Verdef>(SHT_GNU_verdef, ELF_T_VDEF, {1, 2, 3, 4, 5, 0, 0},
                                 gelf_update_verdef, gelf_getverdef);
  expect_round_trip<GElf_Verneed>(SHT_GNU_verneed, ELF_T_VNEED, {1, 2, 3, 0, 0},
                                  gelf_update_verneed, gelf_getverneed);
}

TEST_P(Records, VersionChainsAreWrittenAsReadelfExpects) {
  const OpenElf elf(path_, ELF_C_RDWR);
  GElf_Sym symbol;
  const GElf_Word name = gelf_getsym(elf.data(symbols_section), 1, &symbol)->st_name;
  std::string definitions(28, '\0');
  std::string needs(32, '\0');
  Elf_Data* data =
      add_section(elf, {.sh_type = SHT_GNU_verdef, .sh_link = strings_section, .sh_info = 1},
                  ELF_T_VDEF, definitions);
  GElf_Verdef definition{1, 0, 7, 1, 0, 20, 0};
  GElf_Verdaux defined{name, 0};
  ASSERT_TRUE(gelf_update_verdef(data, 0, &definition) && gelf_update_verdaux(data, 20, &defined));
  EXPECT_REFUSED(gelf_update_verdaux(data, 2, &defined), ELF_E_ARGUMENT);
  data = add_section(elf, {.sh_type = SHT_GNU_verneed, .sh_link = strings_section, .sh_info = 1},
                     ELF_T_VNEED, needs);
  GElf_Verneed need{1, 1, name, 16, 0};
  GElf_Vernaux needed{0, VER_FLG_WEAK, 9, name, 0};
  ASSERT_TRUE(gelf_update_verneed(data, 0, &need) && gelf_update_vernaux(data, 16, &needed));
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
  const std::string listing = output_of({"readelf", "-V", path_});
  EXPECT_THAT(listing, HasSubstr("Index: 7  Cnt: 1  Name: cos"));
  EXPECT_THAT(listing, HasSubstr("Name: cos  Flags: WEAK  Version: 9"));
}

TEST_P(Records, ValuesMustFitTheClass) {
  const OpenElf elf(path_, ELF_C_READ);
  const int fits = GetParam().is_64_bit() ? 1 : 0;
  std::string bytes(24, '\0');
  Elf_Data* data = add_section(elf, {.sh_type = SHT_RELA}, ELF_T_RELA, bytes);
  for (GElf_Rela record : {GElf_Rela{1ULL << 32, 1, 1}, GElf_Rela{1, GELF_R_INFO(1 << 24, 1), 1},
                           GElf_Rela{1, GELF_R_INFO(1, 256), 1}, GElf_Rela{1, 1, 1LL << 31}}) {
    elf_errno();
    EXPECT_EQ(gelf_update_rela(data, 0, &record), fits);
    EXPECT_EQ(elf_errno(), fits ? ELF_E_NONE : ELF_E_RANGE);
    EXPECT_EQ(bytes != std::string(24, '\0'), fits);
  }
}

TEST_P(Records, AnExtendedIndexIsStoredWithItsSymbolOrNotAtAll) {
  const OpenElf elf(path_, ELF_C_READ);
  std::string bytes(8, '\0');
  Elf_Data* indexes = add_section(elf, {.sh_type = SHT_SYMTAB_SHNDX, .sh_link = symbols_section},
                                  ELF_T_WORD, bytes);
  EXPECT_EQ(elf_scnshndx(elf.section(symbols_section)), text_section + 1);
  Elf_Data* symbols = elf.data(symbols_section);
  GElf_Sym symbol{.st_shndx = SHN_XINDEX};
  EXPECT_REFUSED(gelf_update_symshndx(symbols, nullptr, 2, &symbol, 70000), ELF_E_ARGUMENT);
  EXPECT_REFUSED(gelf_update_symshndx(symbols, indexes, 2, &symbol, 70000), ELF_E_ARGUMENT);
  ASSERT_EQ(gelf_update_symshndx(symbols, indexes, 1, &symbol, 70000), 1);
  EXPECT_EQ(gelf_getsym(symbols, 2, &symbol)->st_shndx, SHN_ABS);
  Elf32_Word extended = 0;
  EXPECT_EQ(gelf_getsymshndx(symbols, indexes, 1, &symbol, &extended)->st_shndx, SHN_XINDEX);
  EXPECT_EQ(extended, 70000U);
}

TEST_P(Records, TranslationIsUndoneByItsInverseEvenInPlace) {
  const OpenElf elf(path_, ELF_C_READ);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int number = 0; number < ELF_T_NUM; ++number) {
    const auto type = static_cast<Elf_Type>(number);
    std::string original(gelf_fsize(elf, type, 9, EV_CURRENT), '\0');
    for (char& byte : original) byte = static_cast<char>(random() | 0x40);
    std::string bytes = original;
    Elf_Data data{bytes.data(), type, EV_CURRENT, bytes.size()};
    ASSERT_TRUE(gelf_xlatetof(elf, &data, &data, GetParam().order));
    EXPECT_EQ(bytes != original, GetParam().is_big_endian() && type != ELF_T_BYTE) << type;
    ASSERT_TRUE(gelf_xlatetom(elf, &data, &data, GetParam().order));
    EXPECT_EQ(bytes, original) << type;
  }
}

TEST(Translation, RefusesWhatDoesNotFit) {
  uint32_t words[2] = {0x01020304, 0};
  Elf_Data from{&words[0], ELF_T_WORD, EV_CURRENT, 4};
  Elf_Data to{&words[1], ELF_T_BYTE, EV_CURRENT, 3};
  EXPECT_REFUSED(elf32_xlatetof(&to, &from, ELFDATA2MSB), ELF_E_DATA);
  to.d_size = 4;
  EXPECT_REFUSED(elf32_xlatetom(&to, &from, ELFDATANONE), ELF_E_ARGUMENT);
  ASSERT_EQ(elf64_xlatetof(&to, &from, ELFDATA2MSB), &to);
  EXPECT_EQ(words[1], 0x04030201U);
  from.d_size = 3;
  EXPECT_REFUSED(elf64_xlatetom(&to, &from, ELFDATA2MSB), ELF_E_DATA);
  EXPECT_REFUSED(elf32_fsize(ELF_T_SYM, SIZE_MAX, EV_CURRENT), ELF_E_RANGE);
  EXPECT_REFUSED(elf64_fsize(ELF_T_SYM, 1, EV_NONE), ELF_E_VERSION);
}

TEST(Notes, ANoteThatOverrunsItsDataIsRefused) {
  uint32_t words[] = {4, 4, 7, 0, 0, 4, UINT32_MAX, 7, 0};
  Elf_Data data{words, ELF_T_NHDR, EV_CURRENT, sizeof words};
  GElf_Nhdr note;
  size_t name = 0;
  size_t contents = 0;
  EXPECT_EQ(gelf_getnote(&data, 0, &note, &name, &contents), 20U);
  EXPECT_REFUSED(gelf_getnote(&data, 20, &note, &name, &contents), ELF_E_SECTION);
  EXPECT_REFUSED(gelf_getnote(&data, SIZE_MAX, &note, &name, &contents), ELF_E_ARGUMENT);
}

TEST_P(Records, CompressedSectionsAreReadByReadelfAndComeBack) {
  const std::string plain = output_of({"readelf", "-x", std::to_string(symbols_section), path_});
  for (const int type : {ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD}) {
    {
      const OpenElf elf(path_, ELF_C_RDWR);
      EXPECT_EQ(elf_compress(elf.section(syminfo_section), type, 0), 0);
      for (const size_t index : {symbols_section, text_section}) {
        ASSERT_EQ(elf_compress(elf.section(index), type, ELF_CHF_FORCE), 1) << elf_errmsg(-1);
      }
      EXPECT_REFUSED(elf_compress(elf.section(text_section), type, 0) != -1, ELF_E_SECTION);
      ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0) << elf_errmsg(-1);
    }
    EXPECT_LT(read_file(path_).size(), original_.size());
    if (type == ELFCOMPRESS_ZLIB) {
      EXPECT_EQ(run({"readelf", "-zx", std::to_string(symbols_section), path_}).out, plain);
    }
    const OpenElf elf(path_, ELF_C_RDWR);
    GElf_Chdr packing;
    ASSERT_TRUE(gelf_getchdr(elf.section(text_section), &packing));
    EXPECT_EQ(packing.ch_type, type);
    EXPECT_EQ(packing.ch_size, 1001U);
    EXPECT_EQ(elf32_getchdr(elf.section(text_section)) == nullptr, GetParam().is_64_bit());
    EXPECT_EQ(elf64_getchdr(elf.section(text_section)) != nullptr, GetParam().is_64_bit());
    for (const size_t index : {symbols_section, text_section}) {
      ASSERT_EQ(elf_compress(elf.section(index), 0, 0), 1) << elf_errmsg(-1);
    }
    ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
    EXPECT_EQ(read_file(path_), original_);
  }
}

TEST_P(Records, StringsAreFoundInACompressedTable) {
  const OpenElf elf(path_, ELF_C_READ_MMAP);
  ASSERT_EQ(elf_compress(elf.section(strings_section), ELFCOMPRESS_ZLIB, ELF_CHF_FORCE), 1);
  EXPECT_STREQ(elf_strptr(elf, strings_section, 1), ".dynstr");
}

TEST_P(Records, ADamagedCompressedTableIsUnpackedOnceAndTakesNoMemory) {
  const OpenElf elf(path_, ELF_C_READ);
  std::string zeros(1 << 20, '\0');
  add_section(elf, {.sh_type = SHT_STRTAB}, ELF_T_BYTE, zeros);
  constexpr size_t table = text_section + 1;
  ASSERT_EQ(elf_compress(elf.section(table), ELFCOMPRESS_ZLIB, 0), 1);
  static_cast<uint8_t*>(elf.data(table)->d_buf)[elf.data(table)->d_size - 1] ^= 1;

  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = in_use();
  EXPECT_EQ(elf_strptr(elf, table, 0), nullptr);
  EXPECT_STREQ(elf_errmsg(-1), "the compressed data is corrupt");
  EXPECT_EQ(elf_strptr(elf, table, 0), nullptr);
  EXPECT_STREQ(elf_errmsg(-1), "the string table cannot be unpacked");
  EXPECT_EQ(elf_compress(elf.section(table), 0, 0), -1);
  EXPECT_LT(in_use(), before + zeros.size());
}

TEST_P(Records, LiesAboutCompressedDataAreCaught) {
  const OpenElf elf(path_, ELF_C_READ);
  Elf_Scn* section = elf.section(text_section);
  EXPECT_REFUSED(elf_compress_gnu(section, 0, 0) != -1, ELF_E_SECTION);
  ASSERT_EQ(elf_compress_gnu(section, 1, 0), 1);
  auto* bytes = static_cast<uint8_t*>(elf.data(text_section)->d_buf);
  // The stated size, from a terabyte down to a little too much; then the stream's checksum.
  for (const size_t place : {size_t{6}, size_t{11}, elf.data(text_section)->d_size - 1}) {
    bytes[place] ^= 2;
    EXPECT_REFUSED(elf_compress_gnu(section, 0, 0) != -1, ELF_E_SECTION);
    bytes[place] ^= 2;
  }
  ASSERT_EQ(elf_compress_gnu(section, 0, 0), 1);
  EXPECT_EQ(elf.data(text_section)->d_size, 1001U);
}

}  // namespace
}  // namespace unspool::testing
