#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Update : public SampleTest {
 protected:
  /// Makes a valid change and then `spoil`s the descriptor: not even the first may be saved.
  void expect_refused(unsigned flags, int code, const std::function<void(const OpenElf&)>& spoil) {
    const std::string before = read_file(path_);
    const OpenElf elf(path_, ELF_C_RDWR);
    elf_flagelf(elf, ELF_C_SET, flags);
    GElf_Syminfo record{7, 7};
    ASSERT_TRUE(gelf_update_syminfo(elf.data(syminfo_section), 1, &record));
    spoil(elf);
    EXPECT_REFUSED(elf_update(elf, ELF_C_WRITE) != -1, code);
    EXPECT_EQ(read_file(path_), before);
  }

  static void move_section(const OpenElf& elf, size_t index, GElf_Off offset) {
    GElf_Shdr header = elf.header(index);
    header.sh_offset = offset;
    ASSERT_TRUE(gelf_update_shdr(elf.section(index), &header));
  }

  static Elf_Data* append(const OpenElf& elf, size_t index, std::string& bytes) {
    Elf_Data* data = elf_newdata(elf.section(index));
    data->d_buf = bytes.data();
    data->d_size = bytes.size();
    return data;
  }

  std::string more_ = std::string("more") + std::string(8188, '\0');
};
INSTANTIATE_TEST_SUITE_P(, Update, all_formats, format_name);

TEST_P(Update, TheCallersLayoutKeepsGapsAndAppendedBytes) {
  damage_header(text_section, [](GElf_Shdr& header) { header.sh_size -= 100; });
  const std::string before = read_file(path_) + "a signature";
  write_file(path_, before);
  const OpenElf elf(path_, ELF_C_RDWR);
  for (size_t index = 1; index <= text_section; ++index) ASSERT_TRUE(elf.data(index));
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_DIRTY);
  EXPECT_EQ(elf_update(elf, ELF_C_WRITE), before.size());
  EXPECT_EQ(read_file(path_), before);
}

TEST_P(Update, GrowingASectionMovesThoseThatWereNeverRead) {
  const std::string symbols = run({"readelf", "-sW", path_}).out;
  const OpenElf elf(path_, ELF_C_RDWR);
  const size_t old_size = elf.header(strings_section).sh_size;
  append(elf, strings_section, more_);
  EXPECT_STREQ(elf_strptr(elf, strings_section, old_size), "more");
  ASSERT_EQ(elf_update(elf, ELF_C_WRITE), original_.size() + more_.size());
  EXPECT_EQ(run({"readelf", "-sW", path_}).out, symbols);

  elf_getdata(elf.section(strings_section), elf.data(strings_section))->d_size = 0;
  ASSERT_EQ(elf_update(elf, ELF_C_WRITE), original_.size());
  EXPECT_EQ(read_file(path_), original_);
}

TEST_P(Update, TheCallerCanMoveASectionWithoutReadingIt) {
  const OpenElf elf(path_, ELF_C_RDWR);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  move_section(elf, text_section, 4096);
  ASSERT_EQ(elf_update(elf, ELF_C_WRITE), 4096 + 1001);
  EXPECT_EQ(read_file(path_).substr(4096), std::string(1001, 'x'));
}

TEST_P(Update, AHeaderWithoutDataDescribesTheBytesThatAreThere) {
  damage_header(text_section, [](GElf_Shdr& header) { header.sh_size = 1; });
  const OpenElf elf(path_, ELF_C_RDWR);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  GElf_Shdr header = elf.header(text_section);
  const GElf_Off start = header.sh_offset;
  header.sh_size = 500;
  ASSERT_TRUE(gelf_update_shdr(elf.section(text_section), &header));
  header.sh_offset += 500;
  ASSERT_TRUE(gelf_update_shdr(elf_newscn(elf), &header));
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0) << elf_errmsg(-1);
  EXPECT_EQ(read_file(path_).substr(start, 1001), std::string(1001, 'x'));
  EXPECT_EQ(elf.data(text_section)->d_size, 500U);
  EXPECT_EQ(elf.data(text_section + 1)->d_size, 500U);
}

TEST_P(Update, ASectionThatShrankUnreadCanBeSavedAgain) {
  const OpenElf elf(path_, ELF_C_RDWR);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  GElf_Shdr header = elf.header(text_section);
  header.sh_size = 10;
  ASSERT_TRUE(gelf_update_shdr(elf.section(text_section), &header));
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
  EXPECT_EQ(elf.data(text_section)->d_size, 10U);
  elf_flagelf(elf, ELF_C_SET, ELF_F_DIRTY);
  EXPECT_GT(elf_update(elf, ELF_C_WRITE), 0) << elf_errmsg(-1);
}

TEST_P(Update, ASharedMappingSavesChangesThatWereNotFlagged) {
  const OpenElf elf(path_, ELF_C_RDWR_MMAP);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  char* text = static_cast<char*>(elf.data(text_section)->d_buf);
  for (const char letter : {'y', 'z'}) {
    *text = original_[elf.header(text_section).sh_offset] = letter;
    ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
    EXPECT_EQ(read_file(path_), original_);
  }
}

TEST_P(Update, NewDataExtendsASectionWithoutBytes) {
  damage_header(text_section, [](GElf_Shdr& header) { header.sh_type = SHT_NOBITS; });
  const OpenElf elf(path_, ELF_C_RDWR);
  elf_newdata(elf.section(text_section))->d_size = 16;
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
  EXPECT_EQ(elf.header(text_section).sh_size, 1001U + 16U);
}

TEST_P(Update, LookingIntoANewStringTableGivesItNoData) {
  const OpenElf elf(path_, ELF_C_RDWR);
  GElf_Shdr header{.sh_type = SHT_STRTAB};
  ASSERT_TRUE(gelf_update_shdr(elf_newscn(elf), &header));
  EXPECT_REFUSED(elf_strptr(elf, text_section + 1, 0), ELF_E_ARGUMENT);
  const Elf_Data* added = append(elf, text_section + 1, more_);
  EXPECT_EQ(elf.data(text_section + 1), added);
}

TEST_P(Update, NewDataIsAlignedToOneByte) {
  const OpenElf elf(path_, ELF_C_RDWR);
  const Elf_Data* added = append(elf, text_section, more_);
  EXPECT_EQ(added->d_align, 1U);
  // 0, which elfutils gave before 0.195, means the same.
  Elf_Data* unaligned = append(elf, text_section, more_);
  unaligned->d_align = 0;
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
  EXPECT_EQ(added->d_off, 1001);
  EXPECT_EQ(unaligned->d_off, 1001 + more_.size());
}

TEST_P(Update, NewDataFitsASectionWithoutAlignmentInTheCallersLayout) {
  const OpenElf elf(path_, ELF_C_RDWR);
  const int64_t size = elf_update(elf, ELF_C_NULL);
  elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  GElf_Shdr header{.sh_type = SHT_PROGBITS, .sh_offset = 1 << 20, .sh_size = more_.size()};
  ASSERT_TRUE(gelf_update_shdr(elf_newscn(elf), &header));
  append(elf, text_section + 1, more_);
  EXPECT_GT(elf_update(elf, ELF_C_WRITE), size);
  EXPECT_EQ(elf.header(text_section + 1).sh_addralign, 0U);
}

TEST_P(Update, PaddingHasTheFillByte) {
  const OpenElf elf(path_, ELF_C_RDWR);
  append(elf, text_section, more_)->d_align = 1024;
  elf_fill('.');
  const int64_t size = elf_update(elf, ELF_C_WRITE);
  elf_fill(0);
  ASSERT_GT(size, 0);
  EXPECT_EQ(read_file(path_).substr(1023, 1029),
            '.' + std::string(1001, 'x') + std::string(23, '.') + "more");
}

TEST_P(Update, ChangingTheByteOrderConvertsEverything) {
  const Format other{GetParam().elf_class, GetParam().is_big_endian() ? ELFDATA2LSB : ELFDATA2MSB};
  write_sample(workspace_.path("other.so"), other);
  const OpenElf elf(path_, ELF_C_RDWR);
  elf_getident(elf, nullptr)[EI_DATA] = static_cast<char>(other.order);
  ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
  EXPECT_EQ(read_file(path_), read_file(workspace_.path("other.so")));
}

TEST_P(Update, InvalidRequestsLeaveTheFileAlone) {
  expect_refused(0, ELF_E_VERSION, [](auto& elf) { elf.data(text_section)->d_version = 2; });
  expect_refused(0, ELF_E_LAYOUT, [](auto& elf) { elf.data(text_section)->d_align = 3; });
  expect_refused(0, ELF_E_LAYOUT, [](auto& elf) { elf.data(symbols_section)->d_size -= 1; });
  expect_refused(0, ELF_E_DATA, [](auto& elf) { elf.data(text_section)->d_buf = nullptr; });
  expect_refused(0, ELF_E_DATA, [](auto& elf) { elf.data(text_section)->d_type = ELF_T_NUM; });
  expect_refused(0, ELF_E_RANGE, [](auto& elf) { elf.data(text_section)->d_size = SIZE_MAX; });
  expect_refused(0, ELF_E_HEADER, [](auto& elf) { elf_getident(elf, nullptr)[EI_DATA] = 3; });
  expect_refused(0, ELF_E_SEQUENCE, [](auto& elf) { elf_cntl(elf, ELF_C_FDDONE); });
  expect_refused(0, ELF_E_IO, [](auto& elf) { fcntl(elf.file(), F_SETFL, O_APPEND); });
  expect_refused(ELF_F_LAYOUT, ELF_E_LAYOUT, [](auto& elf) { move_section(elf, text_section, 8); });
  expect_refused(ELF_F_LAYOUT, ELF_E_LAYOUT, [&](auto& elf) { append(elf, text_section, more_); });
  expect_refused(ELF_F_LAYOUT, ELF_E_LAYOUT,
                 [&](auto& elf) { append(elf, text_section, more_)->d_size = 1; });
  damage_header(text_section, [](GElf_Shdr& header) { header.sh_size = 1 << 30; });
  expect_refused(ELF_F_LAYOUT, ELF_E_SECTION, [](auto&) {});
}

TEST_P(Update, ASizeLimitLeavesTheFileAlone) {
  const OpenElf elf(path_, ELF_C_RDWR);
  append(elf, strings_section, more_);
  rlimit limit;
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const rlimit tight{4096, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const int64_t result = elf_update(elf, ELF_C_WRITE);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  EXPECT_EQ(result, -1);
  EXPECT_THAT(elf_errmsg(-1), HasSubstr("size limit"));
  EXPECT_EQ(read_file(path_), original_);
  EXPECT_EQ(elf_update(elf, ELF_C_WRITE), original_.size() + more_.size());
}

// A file that is sealed against growth takes writes as a full disk does: in place, but no further.
TEST_P(Update, AFileThatCannotGrowIsLeftAlone) {
  const int file = memfd_create("full", MFD_ALLOW_SEALING);
  ASSERT_EQ(write(file, original_.data(), original_.size()), original_.size());
  ASSERT_EQ(fcntl(file, F_ADD_SEALS, F_SEAL_GROW), 0);
  path_ = "/proc/self/fd/" + std::to_string(file);
  expect_refused(0, ELF_E_IO, [&](auto& elf) { append(elf, text_section, more_); });
  close(file);
}

TEST_P(Update, ACloneReplacesTheFileAndKeepsItsMode) {
  ASSERT_EQ(chmod(path_.c_str(), 04755), 0);
  const OpenElf elf(path_, ELF_C_RDWR);
  Elf* clone = elf_clone(elf, ELF_C_EMPTY);
  EXPECT_REFUSED(elf_update(clone, ELF_C_WRITE) != -1, ELF_E_SEQUENCE);
  start_file(clone, GetParam());
  EXPECT_EQ(elf_update(clone, ELF_C_WRITE), gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT));
  elf_end(clone);
  struct stat status;
  ASSERT_EQ(fstat(elf.file(), &status), 0);
  EXPECT_EQ(status.st_size, gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT));
  EXPECT_EQ(status.st_mode & 07777, 04755U);
}

TEST_P(Update, CountsOverflowIntoSectionZero) {
  constexpr size_t count = 66000;
  std::string names("\0last\0", 6);
  {
    const OpenElf elf(path_, ELF_C_WRITE);
    start_file(elf, GetParam());
    ASSERT_TRUE(gelf_newphdr(elf, count));
    for (size_t index = 2; index < count; ++index) ASSERT_TRUE(elf_newscn(elf));
    add_section(elf, {.sh_name = 1, .sh_type = SHT_STRTAB}, ELF_T_BYTE, names);
    GElf_Ehdr header;
    gelf_getehdr(elf, &header)->e_shstrndx = SHN_XINDEX;
    GElf_Shdr overflow = elf.header(0);
    overflow.sh_link = count - 1;
    ASSERT_TRUE(gelf_update_ehdr(elf, &header) && gelf_update_shdr(elf.section(0), &overflow));
    ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0) << elf_errmsg(-1);
  }
  const std::string listing = output_of({"readelf", "-h", path_});
  EXPECT_THAT(listing, ContainsRegex("program headers: +65535 \\(66000\\)"));
  EXPECT_THAT(listing, ContainsRegex("section headers: +0 \\(66000\\)"));

  const OpenElf elf(path_, ELF_C_READ);
  size_t segments = 0;
  size_t sections = 0;
  size_t names_index = 0;
  ASSERT_EQ(elf_getphdrnum(elf, &segments) | elf_getshnum(elf, &sections) |
                elf_getshstrndx(elf, &names_index),
            0);
  EXPECT_EQ(segments, count);
  EXPECT_EQ(sections, count);
  EXPECT_STREQ(elf_strptr(elf, names_index, elf.header(count - 1).sh_name), "last");
}

}  // namespace
}  // namespace unspool::testing
