#include <sys/mman.h>

#include <climits>
#include <thread>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;

class Syminfo : public SampleTest {
 protected:
  /// Both functions must refuse with `code`, and leave the record and the data alone.
  static void expect_both_refuse(Elf_Data* data, int index, int code) {
    const auto contents = [&] {
      return data != nullptr ? std::string(static_cast<char*>(data->d_buf), data->d_size) : "";
    };
    const std::string before = contents();
    GElf_Syminfo record{0x1234, 0x5678};
    EXPECT_REFUSED(gelf_getsyminfo(data, index, &record), code);
    EXPECT_EQ(record.si_boundto, 0x1234);
    EXPECT_EQ(record.si_flags, 0x5678);
    EXPECT_REFUSED(gelf_update_syminfo(data, index, &record), code);
    EXPECT_EQ(contents(), before);
    EXPECT_EQ(elf_flagdata(data, ELF_C_SET, 0), 0U);
  }
};
INSTANTIATE_TEST_SUITE_P(, Syminfo, all_formats, format_name);

TEST_P(Syminfo, ReadelfUnderstandsANewFile) {
  const Outcome outcome = run({"readelf", "-dW", path_});
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, ContainsRegex("1: cos +libm.so.2 +DIRECT LAZYLOAD\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("2: table +SELF +COPY\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("3: hook +PARENT *\n"));
}

TEST_P(Syminfo, AnUpdateChangesFourBytesOfTheFile) {
  for (const Elf_Cmd command : {ELF_C_RDWR, ELF_C_RDWR_MMAP}) {
    write_file(path_, original_);
    const OpenElf elf(path_, command);
    Elf_Data* data = elf.data(syminfo_section);
    GElf_Syminfo record;
    ASSERT_EQ(gelf_getsyminfo(data, 1, &record), &record);
    EXPECT_EQ(record.si_boundto, 1);
    EXPECT_EQ(record.si_flags, SYMINFO_FLG_DIRECT | SYMINFO_FLG_LAZYLOAD);

    record = {0x0102, 0x0304};
    ASSERT_EQ(gelf_update_syminfo(data, 3, &record), 1);
    EXPECT_EQ(elf_flagdata(data, ELF_C_SET, 0), ELF_F_DIRTY);
    EXPECT_EQ(read_file(path_), original_);
    ASSERT_EQ(elf_update(elf, ELF_C_WRITE), original_.size()) << elf_errmsg(-1);
    EXPECT_EQ(elf_flagdata(data, ELF_C_SET, 0), 0U);

    std::string expected = original_;
    expected.replace(elf.header(syminfo_section).sh_offset + 12, 4,
                     GetParam().is_big_endian() ? "\1\2\3\4" : "\2\1\4\3");
    EXPECT_EQ(read_file(path_), expected);
    const OpenElf again(path_, ELF_C_READ_MMAP);
    record = {};
    ASSERT_TRUE(gelf_getsyminfo(again.data(syminfo_section), 3, &record));
    EXPECT_EQ(record.si_boundto, 0x0102);
    EXPECT_EQ(record.si_flags, 0x0304);
  }
}

TEST_P(Syminfo, RefusesNullPointers) {
  const OpenElf elf(path_, ELF_C_RDWR);
  expect_both_refuse(nullptr, 0, ELF_E_ARGUMENT);
  EXPECT_REFUSED(gelf_getsyminfo(elf.data(syminfo_section), 0, nullptr), ELF_E_ARGUMENT);
  EXPECT_REFUSED(gelf_update_syminfo(elf.data(syminfo_section), 0, nullptr), ELF_E_ARGUMENT);
}

TEST_P(Syminfo, RefusesIndexesOutsideTheSection) {
  const OpenElf elf(path_, ELF_C_RDWR);
  for (const int index : {INT_MIN, -1, 4, 5, 1 << 30, INT_MAX}) {
    expect_both_refuse(elf.data(syminfo_section), index, ELF_E_ARGUMENT);
  }
}

TEST_P(Syminfo, RefusesAPartialLastRecord) {
  damage_header(syminfo_section, [](GElf_Shdr& header) { header.sh_size -= 1; });
  const OpenElf elf(path_, ELF_C_RDWR);
  expect_both_refuse(elf.data(syminfo_section), 3, ELF_E_ARGUMENT);
  GElf_Syminfo record;
  EXPECT_TRUE(gelf_getsyminfo(elf.data(syminfo_section), 2, &record));
}

TEST_P(Syminfo, RefusesOtherSections) {
  const OpenElf elf(path_, ELF_C_RDWR);
  expect_both_refuse(elf.data(symbols_section), 0, ELF_E_ARGUMENT);
  elf.data(text_section)->d_type = ELF_T_SYMINFO;
  expect_both_refuse(elf.data(text_section), 0, ELF_E_ARGUMENT);
}

TEST_P(Syminfo, RefusesUnsupportedVersions) {
  const OpenElf elf(path_, ELF_C_RDWR);
  for (const unsigned version : {EV_NONE, EV_CURRENT + 1}) {
    elf.data(syminfo_section)->d_version = version;
    expect_both_refuse(elf.data(syminfo_section), 0, ELF_E_VERSION);
  }
  EXPECT_REFUSED(elf_version(EV_CURRENT + 1), ELF_E_VERSION);
}

TEST_P(Syminfo, UpdatingAReadOnlyMappingIsAnError) {
  const OpenElf elf(path_, ELF_C_READ_MMAP);
  GElf_Syminfo record{};
  EXPECT_REFUSED(gelf_update_syminfo(elf.data(syminfo_section), 1, &record), ELF_E_MODE);
  EXPECT_REFUSED(
      gelf_update_syminfo(elf_rawdata(elf.section(syminfo_section), nullptr), 1, &record),
      ELF_E_MODE);

  void* image = mmap(nullptr, original_.size(), PROT_READ, MAP_PRIVATE, elf.file(), 0);
  Elf* borrowed = elf_memory(static_cast<char*>(image), original_.size());
  Elf_Data* in_place = elf_rawdata(elf_getscn(borrowed, syminfo_section), nullptr);
  EXPECT_REFUSED(gelf_update_syminfo(in_place, 1, &record), ELF_E_MODE);
  ASSERT_EQ(mprotect(image, original_.size(), PROT_READ | PROT_WRITE), 0);
  EXPECT_EQ(gelf_update_syminfo(in_place, 1, &record), 1);
  elf_end(borrowed);
  munmap(image, original_.size());
}

TEST_P(Syminfo, AReaderCanUpdateItsCopyButNotSaveIt) {
  for (const Elf_Cmd command : {ELF_C_READ, ELF_C_READ_MMAP_PRIVATE}) {
    const OpenElf elf(path_, command);
    GElf_Syminfo record{};
    EXPECT_EQ(gelf_update_syminfo(elf.data(syminfo_section), 1, &record), 1);
    EXPECT_REFUSED(elf_update(elf, ELF_C_WRITE) != -1, ELF_E_MODE);
    EXPECT_EQ(read_file(path_), original_);
  }
}

TEST(Errors, BelongToTheirThreadAndNameTheCause) {
  elf_errno();
  EXPECT_EQ(elf_errmsg(0), nullptr);
  EXPECT_STREQ(elf_errmsg(-1), "no error");
  gelf_getsyminfo(nullptr, 0, nullptr);
  std::thread([] {
    EXPECT_EQ(elf_errno(), ELF_E_NONE);
    elf_version(99);
  }).join();
  EXPECT_STREQ(elf_errmsg(0), "a required pointer is null");
  EXPECT_STREQ(elf_errmsg(elf_errno()), "a required pointer is null");
  EXPECT_EQ(elf_errno(), ELF_E_NONE);
  EXPECT_STREQ(elf_errmsg(ELF_E_VERSION), "unsupported ELF version");
  EXPECT_STREQ(elf_errmsg(ELF_E_NUM), "unknown error");
}

}  // namespace
}  // namespace unspool::testing
